"""Tables of results and of past campaigns, matched to the audience."""

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.matching import find_rows
from engine.data.roles import guess_arms
from engine.errors import InputError
from engine.tables.cells import as_text, cell, check_frame, file_name, pick, row_numbers, words
from engine.tables.numbers import parse_numbers, require_numbers


def read_results(audience: Audience, frame: pd.DataFrame) -> pd.DataFrame:
    """`customer_id, outcome` as `row, outcome`. A blank outcome is dropped, so that the customer stays pending."""
    check_frame(frame, "The results")
    ids, outcome = pick(frame, "customer_id"), require_numbers(pick(frame, "outcome"))
    return once_each(ids, pd.DataFrame({"row": _rows(audience, ids, outcome), "outcome": outcome}))


def read_past(audience: Audience, frame: pd.DataFrame) -> pd.DataFrame:
    """`customer_id, treated, outcome[, probability]` as `row, treated, outcome, probability`."""
    check_frame(frame, "The past campaign")
    ids, arm = pick(frame, "customer_id"), pick(frame, "treated")
    treated, outcome = _treated(arm), require_numbers(pick(frame, "outcome"))
    if (odd := ~np.isin(treated, (0, 1)) & ~np.isnan(outcome)).any():
        raise InputError(f"{cell(arm, odd)} must be 1 (got the offer) or 0 (held out).")
    past = pd.DataFrame({"row": _rows(audience, ids, outcome), "treated": treated == 1, "outcome": outcome})
    if any(words(name) == "probability" for name in frame):
        past["probability"] = read_probability(pick(frame, "probability"), ~np.isnan(outcome))
    past = once_each(ids, past)
    if past.treated.nunique() < 2:
        raise InputError(f"{file_name(frame)} needs results both of customers who got the offer and of a hold-out.")
    return past if "probability" in past else past.assign(probability=past.treated.mean())


def read_probability(column: pd.Series, needed: np.ndarray) -> np.ndarray:
    chance = require_numbers(column)
    if (odd := needed & ~((chance > 0) & (chance < 1))).any():
        raise InputError(f"{cell(column, odd)} must be the chance of getting the offer, above 0 and below 1.")
    return chance


def once_each(ids: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a customer and an outcome. A customer may be repeated only with the same values."""
    table = table[(table.row >= 0) & table.outcome.notna()].drop_duplicates()
    if (again := table.row.duplicated()).any():
        position = again.idxmax()
        earlier = row_numbers(ids, table.index[table.row == table.row[position]].to_numpy())[0]
        raise InputError(
            f"{cell(ids, np.arange(len(ids)) == position)} is also in row {earlier}, with a different result. Give one "
            "row a customer or, if the file lists orders, upload it as orders."
        )
    return table.reset_index(drop=True)


def _treated(arm: pd.Series) -> np.ndarray:
    """1 and 0, from numbers, yes and no, or two names such as "offer" and "control"."""
    control, offer = guess_arms(arm)
    if offer is None or not parse_numbers(arm).unread.all():
        return require_numbers(arm)
    return as_text(arm).map({control: 0.0, offer: 1.0}).to_numpy(float)


def _rows(audience: Audience, ids: pd.Series, outcome: np.ndarray) -> np.ndarray:
    rows = find_rows(audience, ids)
    if (unknown := (rows < 0) & ~np.isnan(outcome)).any():
        raise InputError(
            f"{cell(ids, unknown)} is not a customer of this campaign ({unknown.sum():,} of {len(ids):,} rows are "
            "not). Ids must be written as in the customer list, leading zeros and letter case included."
        )
    return rows
