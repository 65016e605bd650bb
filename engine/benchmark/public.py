"""The small public data sets, each read from its own folder under `LIFTPLAN_DATA`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience

IHDP_TEST_SHARE = 0.25
E_MAILS = ("Mens E-Mail", "Womens E-Mail")


def ihdp(folder: Path, replication: int) -> Dataset:
    """Both outcomes are in the file, so its own arms, which were not drawn at random, are not used."""
    table = np.loadtxt(folder / f"ihdp_npci_{replication}.csv", delimiter=",")
    treated, factual, counterfactual, without, offered = table[:, :5].T
    outcomes = np.where(treated[:, None] == [0, 1], factual[:, None], counterfactual[:, None])
    return Dataset(Audience.from_arrays(table[:, 5:]), outcomes, offered - without, test_share=IHDP_TEST_SHARE)


def hillstrom(folder: Path, offers: Sequence[str] = E_MAILS) -> Dataset:
    """Either or both of the e-mails, against none."""
    kinds = dict.fromkeys(["history_segment", "zip_code", "channel"], "category")
    table = pd.read_csv(folder / "hillstrom.csv", dtype=kinds)
    arms = pd.Index(["No E-Mail", *offers])
    table = table[table["segment"].isin(arms)]
    features = table.drop(columns=["segment", "visit", "conversion", "spend"])
    return Dataset.trial(_audience(features), arms.get_indexer(table["segment"]), table["visit"])


def starbucks(folder: Path) -> Dataset:
    table = pd.read_csv(folder / "training.csv")
    return Dataset.trial(_audience(table.filter(like="V")), table["Promotion"] == "Yes", table["purchase"])


def _audience(features: pd.DataFrame) -> Audience:
    return Audience.from_arrays(features.astype(dict.fromkeys(features.select_dtypes("number"), float)))
