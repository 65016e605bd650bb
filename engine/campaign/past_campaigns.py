"""A past campaign: results with their own frozen features, which teach the model and use up no customers."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.campaign import measuring, rounds
from engine.campaign.snapshot import OVERTAKEN, Snapshot
from engine.data.audience import Audience
from engine.data.descriptions import describe
from engine.data.findings import Findings
from engine.data.identifiers import locate
from engine.data.matching import find_rows
from engine.data.measures import check_fit, settled_direction
from engine.data.one_arm import silent_holdout
from engine.data.past import Past, enrol, read_groups, read_outcomes, with_main
from engine.data.past_features import completed, own_features
from engine.design.declared import Design
from engine.design.offers import SOLE_OFFER
from engine.design.outcomes import FROM_ORDERS, UNNAMED, Outcome
from engine.errors import InputError
from engine.models.base import Labels
from engine.store import ledger
from engine.tables.cells import cell, check_frame, pick, words
from engine.tables.numbers import parse_numbers

ALIKE = 0.9  # the share of results that a corrected file still has in common with the first


def declared_offers(now: Snapshot) -> list[str] | None:
    """None while a past campaign may still name them."""
    names = [offer.name for offer in now.design.offers]
    return None if names == [SOLE_OFFER.name] and not now.rounds and not now.state.earlier else names


def repeats(now: Snapshot, past: Past) -> bool:
    """Whether the campaign holds these results already, or a part or a slightly different version of them."""
    name, values = next(past.results.items(), ("", None))
    new = pd.DataFrame({"id": past.ids, "arm": past.arm, "value": 0 if values is None else values}).drop_duplicates(
        "id"
    )
    for round in now.past:
        value = 0 if values is None else now.values(round, name if name in round.results else None)
        old = pd.DataFrame({"id": now.ids(round), "arm": now.arms(round)["arm"], "value": value}).drop_duplicates("id")
        both = new.merge(old, on="id", suffixes=("", "_then"))
        active = both[(both["value"] != 0) | (both["value_then"] != 0)]
        same_arms = 2 * len(both) > min(len(new), len(old)) and (both["arm"] == both["arm_then"]).all()
        if same_arms and (active["value"] == active["value_then"]).sum() >= ALIKE * len(active):
            return True
    return False


def check(design: Design, today: Audience, past: Past) -> None:
    """Refuse a past campaign that does not fit the design, or was not randomised."""
    from engine.evaluation.checks import refuse_if_not_randomised

    audience, rows = (today, past.rows) if past.then is None else (past.then, np.arange(len(past.ids)))
    values, chances = past.results.iloc[:, 0].to_numpy(), _chances(past, len(_with_past(design, past).offers))
    labels = Labels(rows, past.arm > 0, past.probability, values, np.zeros(len(rows), int), past.arm, chances)
    for place in np.unique(past.arm[past.arm > 0]) - 1:
        refuse_if_not_randomised(audience, labels.against(place))


def add_frame(
    now: Snapshot, frame: pd.DataFrame, representative: bool, sent: str | None, blank_is_zero: bool | None
) -> None:
    if repeats(now, past := _from_frame(now, frame, blank_is_zero)):
        raise InputError("This past campaign has been added already. Its results can count only once.")
    check(now.design, now.audience, past)
    add(now, past, representative, sent)


def add(before: Snapshot, past: Past, representative: bool, sent: str | None, window: int | None = None) -> None:
    """For one that has passed `check`."""
    design = _with_past(before.design, past, window)
    assert design.outcome is not None
    offers, folder = len(design.offers), before.folder
    rows = pd.DataFrame(_chances(past, offers), columns=ledger.chance_columns(offers))
    rows = rows.assign(row=past.rows, customer_id=past.ids, arm=past.arm)
    results = with_main(past, design.outcome.name).results
    round = rounds.new_round(
        before,
        "past",
        rows,
        None if past.then is None else describe(past.then, np.arange(len(rows))),
        offers=offers,
        sent=sent and rounds.checked_time(sent),
        representative=bool(representative or len(np.unique(past.rows[past.rows >= 0])) == before.customers),
        results={name: ledger.save_measured(folder, results[name].to_numpy(), past.arm, offers) for name in results},
        settled=("offers",) * bool(past.offers) + ("outcome",) * (before.design.outcome is None),
    )
    with before.locked() as now:
        if (now.design, now.audience_files, len(now.past)) != (before.design, before.audience_files, len(before.past)):
            raise InputError(OVERTAKEN)
        measure = f", measuring '{design.outcome.name}'" * (design.outcome.name != UNNAMED)
        entry = f"Added a past campaign of {len(rows):,} customers{measure}"
        rounds.add(now, replace(round, main=design.outcome.name), entry, design=design)


def mark_representative(before: Snapshot, number: int, representative: bool) -> None:
    with before.locked() as now:
        round = replace(now.round(number, "past"), representative=bool(representative))
        entry = f"Marked a past campaign as {'a' if representative else 'not a'} random sample of the audience"
        now.save(entry, rounds=now.with_rounds(round))


def _from_frame(now: Snapshot, frame: pd.DataFrame, blank_is_zero: bool | None) -> Past:
    """From `customer_id`, `treated`, `outcome`, and optionally `offer`, `probability`, guardrails and features."""
    check_frame(frame, "The past campaign")
    today, findings, columns = now.audience, Findings(), {words(name): column for name, column in frame.items()}
    ids, names = pick(frame, "customer_id"), columns.get("offer")
    arm = pick(frame, "treated") if names is None or "treated" in columns else names.astype(object).fillna("hold-out")
    if "treated" in columns and (odd := ~np.isin(np.nan_to_num(parse_numbers(arm).values), (0, 1))).any():
        raise InputError(f"{cell(arm, odd)} must be 1 (got the offer) or 0 (held out).")
    groups = read_groups(arm, declared_offers(now), findings, names=names)
    others = [outcome.name for outcome in (now.design.outcome, *now.design.guardrails) if outcome]
    further = [columns[words(name)].rename(name) for name in [*others, *FROM_ORDERS] if words(name) in columns]
    main = [] if "outcome" not in columns and further and now.design.outcome else [pick(frame, "outcome")]
    results = read_outcomes([*main, *further], groups.arm >= 0, blank_is_zero, findings)
    past = enrol(
        today, ids, find_rows(today, ids), groups, results, columns.get("probability"), findings, columns.get("round")
    )
    described = frame.loc[:, [words(name) not in {"treated", "offer", *map(words, results)} for name in frame]]
    then = own_features(today, described, past, findings)
    if past.rows.max() < 0 and then.features.columns.empty:
        locate(ids, pd.Series(today.ids))  # refuses, with an example from each side
    past = completed(past, then, today, findings)
    for note in findings.lines():
        warnings.warn(note, stacklevel=4)
    return past


def _with_past(design: Design, past: Past, window: int | None = None) -> Design:
    """What has not been declared, the past campaign settles."""
    name = past.results.columns[0]
    if design.outcome is None and window:
        design = design.changed(outcome=Outcome(name, window=window, better=settled_direction(name)))
    if past.offers:
        offers = [replace(design.offers[0], name=name) for name in past.offers]
        least = (len(offers) + 1) * design.settings.rounds
        design = design.changed(offers=offers, budget=max(design.settings.budget, least))
    values = past.results.iloc[:, 0].to_numpy()
    if refusal := silent_holdout(name, [], past.arm > 0, values, trusted=True):
        raise refusal
    design = measuring.settled(design, name, values)
    for guardrail in (rail for rail in design.guardrails if rail.name in past.results):
        check_fit(guardrail, past.results[guardrail.name].to_numpy(), measuring.MISFIT)
    return design


def _chances(past: Past, offers: int) -> np.ndarray:
    """Each customer's chance of an offer, split among the offers as their groups' sizes are."""
    sizes = np.bincount(past.arm, minlength=offers + 1)[1:]
    return np.outer(past.probability, sizes / sizes.sum())
