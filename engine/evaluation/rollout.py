"""What a roll-out really did, measured against its own hold-out."""

import numpy as np
import pandas as pd

from engine.design.money import Money
from engine.evaluation.profit import earnings
from engine.evaluation.sample import Estimate, Sample
from engine.evaluation.signals import comparable, read_sample
from engine.models.base import Labels


def actual(ledger: pd.DataFrame, money: Money) -> tuple[Estimate, Estimate]:
    """The effect and the profit for each customer contacted, from one roll-out's rows of the ledger."""
    known = ledger[ledger["outcome"].notna()]
    known = known[comparable(np.zeros(len(known)), known["treated"].to_numpy(bool))]
    count = len(known)
    arms, chance, outcome = known["treated"].to_numpy(bool), known["probability"].to_numpy(float), known["outcome"]
    labels = Labels(np.arange(count), arms, chance, outcome.to_numpy(float), np.zeros(count, int))
    unscored = pd.DataFrame({"baseline": 0.0, "uplift": 0.0, "start": 0.0, "end": 1.0}, index=range(count))
    sample = Sample(**read_sample(labels, np.ones(count), unscored, instability=0))
    return sample.mean(sample["effect"]), sample.mean(earnings(sample, money), scale=money.margin)
