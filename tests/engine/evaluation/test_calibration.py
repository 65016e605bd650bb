"""A small, seeded version of benchmarks/calibration.py. The bounds allow for its few campaigns."""

from dataclasses import replace

import pandas as pd

from benchmarks.calibration import SETTINGS, Setting, default_model, ridge, study


def test_intervals_cover_and_gains_are_not_made_up():
    names = ["same effect", "2% base rate", "skewed revenue", "unequal arms", "shifting base rate"]
    settings = [replace(SETTINGS[name], strategy="random", customers=2500) for name in names]
    result = pd.DataFrame(study(each, range(16 * k, 16 * k + 16), ridge) for k, each in enumerate(settings)).mean()
    assert result["effect covered"] >= 0.88 and result["top 20% covered"] >= 0.88
    assert result["gain claimed"] <= 0.075 and result["width against A/B"] <= 1.5


def test_the_defaults_find_a_real_gain():
    result = study(Setting(varying=0.25, lift=0.2, customers=1500), range(3), default_model)
    assert result["gain claimed"] == 1 and result["effect covered"] > 0.5
