"""A small, seeded version of benchmarks/calibration.py. The bounds allow for its few campaigns."""

from dataclasses import replace

import pandas as pd

from benchmarks.calibration import SETTINGS, study
from benchmarks.simulated import Setting, default_model, ridge


def test_intervals_cover_and_gains_are_not_made_up():
    names = ["no effect", "same effect", "2% base rate", "one huge order", "unequal arms", "everyone held out, drift"]
    settings = [replace(SETTINGS[name], strategy="random", customers=2500, varying=0) for name in names]
    result = pd.concat(study(each, range(8 * k, 8 * k + 8), ridge) for k, each in enumerate(settings)).mean()
    assert (result[["effect covered", "top 20% covered", "profit covered", "profit covered, cap"]] >= 0.88).all()
    assert result["gain claimed"] <= 0.075 and result["falsely proved"] <= 0.075 and result["harm"] <= 0.05


def test_the_defaults_find_a_real_gain():
    result = study(Setting(varying=0.25, lift=0.2, customers=1500), range(2), default_model).mean()
    assert result["gain claimed"] == 1 and result["paid"] == 1
