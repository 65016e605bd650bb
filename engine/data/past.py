"""A past campaign's table as labels: who was in which group, and what they did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.findings import Findings
from engine.data.identifiers import keys, read_ids
from engine.data.outcomes import once_each
from engine.data.roles import guess_arms
from engine.design.checks import MAX_NAME
from engine.design.offers import MAX_OFFERS
from engine.errors import InputError
from engine.tables.cells import BLANKS, Question, as_text, cell, distinct, file_name, fold, spread
from engine.tables.numbers import parse_numbers, require_numbers

STRAY = 0.02  # a group of one, or this much smaller than the largest offer's, is a typing error and no offer
SHOWN = 12


class Groups(NamedTuple):
    column: pd.Series
    arm: np.ndarray  # 0 for the hold-out, k for the k-th offer, -1 for a row that is left out
    offers: tuple[str, ...] | None  # their names, where the past campaign gives the campaign its offers


@dataclass(frozen=True)
class Past:
    """An entry a customer."""

    ids: pd.Index
    rows: np.ndarray  # on today's list, or -1
    lines: np.ndarray  # in the table
    arm: np.ndarray
    offers: tuple[str, ...] | None
    probability: np.ndarray  # of getting any offer
    results: pd.DataFrame  # a column an outcome, the main one first
    then: Audience | None = None  # what was known of them at the send; None if that is what is known today


def read_groups(
    column: pd.Series,
    declared: Sequence[str] | None,
    findings: Findings,
    control: str | None = None,
    offer: str | None = None,
    names: pd.Series | None = None,
) -> Groups:
    """Groups are matched to the `declared` offers by name. `names` says which offer, where `column` says only if."""
    control = guess_arms(column)[0] if control is None else control
    group, wanted = _spelled(column), _spelled(pd.Series([control, offer], dtype=object))
    held, text = (group == wanted[0]).to_numpy(), as_text(column)
    if names is not None and np.array_equal(names.isna(), held):
        group, text = _spelled(names), as_text(names)
    sizes = group[~held].value_counts()
    real = (sizes > max(1, STRAY * sizes.max())) | (sizes == sizes.max())
    sizes = sizes[real if offer is None else sizes.index == wanted[1]]
    found, offers = sorted(sizes.index), None
    if len(found) == 1 and len(declared or ()) <= 1:
        places = {found[0]: 1}
    elif declared is None:
        places = {name: arm for arm, name in enumerate(found, 1)}
        offers = tuple(" ".join(name.split())[:MAX_NAME] for name in text.groupby(group).first()[found])
    else:
        places = {name: arm for arm, name in enumerate(_spelled(pd.Series(declared)), 1) if name in found}
    if not held.any() or not 0 < len(places) <= MAX_OFFERS:
        own = f", and this campaign's offers are {', '.join(map(repr, declared))}" if declared else ""
        raise Question(
            f"{file_name(column)}, column '{column.name}' has the groups "
            f"{', '.join(map(repr, distinct(column)[1][:SHOWN]))}{own}. Say which one is the hold-out and which one "
            "offer to study, or name the offers alike.",
            "offer",
        )
    arm = np.where(held, 0, group.map(places).fillna(-1)).astype(int)
    findings.leave_out(column, arm < 0, "past campaign: another group")
    return Groups(column, arm, offers)


def read_outcomes(
    columns: Sequence[pd.Series], wanted: np.ndarray, blank_is_zero: bool | None, findings: Findings
) -> pd.DataFrame:
    """The `wanted` rows' results. The first column is the main outcome; another that cannot be read is passed over."""
    results: dict[str, np.ndarray] = {}
    for column in columns:
        try:
            values = require_numbers(column.where(wanted))
            blank, main = np.isnan(values) & wanted, next(iter(results.values()), None)
            if blank_is_zero or (main is not None and (main[blank] == 0).all()):
                values = np.where(blank, 0, values)
            elif blank_is_zero is None and blank.sum() > (values == 0).sum():
                raise Question(
                    f"{file_name(column)}, column '{column.name}' is blank for {blank.sum():,} of {wanted.sum():,} "
                    "customers. Say whether a blank means zero, as for someone who bought nothing, or is unknown.",
                    "blank_is_zero",
                )
            results[str(column.name)] = values
        except InputError as error:
            if not results:
                raise
            findings.notes.append(f"'{column.name}' is not kept as a further result. {error}")
    return pd.DataFrame(results, pd.RangeIndex(len(wanted)))


def enrol(
    today: Audience,
    ids: pd.Series | None,
    rows: np.ndarray,
    groups: Groups,
    results: pd.DataFrame,
    probability: pd.Series | None,
    findings: Findings,
    rounds: pd.Series | None = None,
) -> Past:
    """Each customer once, or once in each of a ledger's `rounds`. `rows` is -1 for one who is not on today's list."""
    label, arm, listed = groups.column if ids is None else ids, groups.arm, rows >= 0
    own = "past-" + as_text(pd.Series(np.arange(1, len(rows) + 1))) if ids is None else read_ids(ids)
    names = pd.Series(own.array).mask(listed, pd.Series(today.ids.array.take(rows)))
    customer = pd.factorize(keys(names, check=False))[0]
    person = np.where(listed, today.people.main[rows], len(today.people) + customer)  # one for each inbox
    kept, round = arm >= 0, np.zeros(len(arm), int) if rounds is None else distinct(rounds)[0] + 1

    def leave_out(where: np.ndarray, reason: str) -> None:
        findings.leave_out(label, kept & where, f"past campaign: {reason}")
        kept[where] = False

    leave_out(customer < 0, "no id")
    arms = pd.Series(arm).where(kept).groupby([person, round])
    if (mixed := kept & (arms.transform("min") != arms.transform("max")).to_numpy()).any():
        findings.notes.append(
            f"{file_name(label)}: {len(set(person[mixed])):,} customers are listed in more than one group, and are "
            "left out of the past campaign."
        )
        leave_out(mixed, "in more than one group")
    outcome = results.iloc[:, 0].to_numpy() if results.shape[1] else np.zeros(len(rows))
    leave_out(np.isnan(outcome), "no result")
    table = pd.DataFrame({"row": np.where(kept, customer + round * len(arm), -1), "outcome": outcome})
    lines = once_each(label, table).index.to_numpy()
    if not 0 < np.count_nonzero(arm[lines]) < len(lines):
        raise InputError(f"{file_name(label)} needs results both of customers who got an offer and of a hold-out.")
    chance = np.full(len(lines), (arm[lines] > 0).mean()) if probability is None else _chances(probability, kept)[lines]
    results = results.iloc[lines].reset_index(drop=True)
    return Past(pd.Index(names.array[lines]), rows[lines], lines, arm[lines], groups.offers, chance, results)


def with_main(past: Past, name: str) -> Past:
    """The same results, the main one under this name."""
    main = past.results.columns[0]
    return replace(
        past, results=past.results.drop(columns={name} - {main}, errors="ignore").rename(columns={main: name})
    )


def _chances(column: pd.Series, needed: np.ndarray) -> np.ndarray:
    chance = require_numbers(column)
    if (odd := needed & ~((chance > 0) & (chance < 1))).any():
        raise InputError(f"{cell(column, odd)} must be the chance of getting the offer, above 0 and below 1.")
    return chance


def _spelled(column: pd.Series) -> pd.Series:
    """One spelling for each group: "Yes", "true" and "1" are the same."""
    codes, values = distinct(column)
    text = fold(values.astype("str"))
    numbers = parse_numbers(text.where(text.str.fullmatch(r"\pL+|[01](\.0)?"))).values
    text = text.mask(np.isin(numbers, (0, 1)), as_text(pd.Series(numbers))).mask(text.isin(set(BLANKS) - {"none"}))
    return pd.Series(spread(text.to_numpy(object), codes, None), dtype="str")
