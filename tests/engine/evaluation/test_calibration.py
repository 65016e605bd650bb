"""A small, seeded version of benchmarks/calibration.py. The bounds allow for its few campaigns."""

from dataclasses import replace

import pandas as pd

from benchmarks.calibration import SETTINGS, study
from benchmarks.simulated import Setting, default_model, ridge


def test_intervals_cover_and_gains_are_not_made_up():
    names = ["no effect", "same effect", "2% base rate", "one huge order", "unequal arms", "everyone held out, drift"]
    settings = [
        replace(SETTINGS[name], strategy="random", customers=2500, varying=0, every_round=False) for name in names
    ]
    result = pd.concat(study(each, range(8 * k, 8 * k + 8), ridge) for k, each in enumerate(settings)).mean()
    assert (result[["effect covered", "top 20% covered", "profit covered", "profit covered, cap"]] >= 0.88).all()
    assert result["gain claimed"] <= 0.075 and result["falsely proved"] <= 0.075 and result["harm"] <= 0.05


def test_the_default_model_and_strategy_cover_do_no_harm_and_find_a_real_gain():
    small = Setting(budget=600, customers=1200, drift=(1.3, 0.7))
    settings = [
        replace(small, lift=0),
        small,
        replace(small, holdout="everyone", budget=300),
        replace(small, varying=0.25, lift=0.2),
    ]
    lines = [study(each, range(6 * k, 6 * k + 6), default_model) for k, each in enumerate(settings)]
    result = pd.concat(lines).mean()
    assert (result[["effect covered", "top 20% covered", "profit covered", "profit covered, cap"]] >= 0.85).all()
    assert result["harm"] <= 0.05 and result["falsely proved"] <= 0.1
    lists = pd.concat(lines).dropna(subset="chance")
    paid = lists["paid"].groupby(lists["chance"].to_numpy() > 0.9).mean()
    # One campaign's lists pay or lose together, so the gap has a standard error of about 0.08.
    assert abs(result["chance"] - result["paid"]) < 0.25 and paid[True] > paid[False] + 0.15
    assert pd.concat(lines[:3])["gain claimed"].mean() <= 0.12 and lines[3]["gain claimed"].mean() >= 0.8
