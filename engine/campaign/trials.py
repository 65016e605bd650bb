"""From the ledger to the `Trial` that models and estimates take."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.acquisition.audit import tickets
from engine.campaign.leavers import opt_outs
from engine.campaign.snapshot import Snapshot
from engine.data.audience import Audience
from engine.data.descriptions import Described, shared_features, stacked
from engine.errors import InputError
from engine.evaluation.trial import Trial
from engine.evaluation.weights import Draw, sample_weights
from engine.models.base import Labels
from engine.store import ledger
from engine.store.state import Earlier, Round

EARLIER_ROUNDS = -1000  # earlier campaigns' rounds are numbered below this, clear of past campaigns'


class Part(NamedTuple):
    """The labels of one round, or of one earlier campaign."""

    frame: pd.DataFrame  # round, row, position, arm, each offer's chance, earlier, outcome
    others: pd.DataFrame
    described: str | None
    described_from: tuple[str, ...]


def learnt_from(now: Snapshot) -> list[Round]:
    """The rounds that count or, until one does, those with any result."""
    counted = [r for r in now.rounds if r.counts]
    return counted if any(r.kind != "rollout" for r in counted) else [r for r in now.rounds if r.recorded]


def label_inputs(now: Snapshot) -> Any:
    """Names all that a model's fit depends on, without reading any of it."""
    rounds = [(r.number, r.arms, r.results[r.main or ""].table, r.described, r.kept) for r in learnt_from(now)]
    earlier = [
        (one.arms, one.results, one.described, _column(now, one), _places(now, one)) for one in now.state.earlier
    ]
    return now.model_files, now.seed, len(now.design.offers), rounds, earlier


def trial_inputs(now: Snapshot) -> Any:
    """Names all that the `Trial` depends on."""
    tables = [{name: one.table for name, one in r.results.items()} for r in now.rounds]
    draws = [(r.arms, r.population, r.representative, r.counts) for r in now.rounds]
    return label_inputs(now), now.population_inputs, tables, draws


def trial_of(now: Snapshot, today: Audience | None = None, population: np.ndarray | None = None) -> Trial:
    """With other customers for `today`, and their `population`, it sets the campaign's labels beside those."""
    rounds, draws = learnt_from(now), [_draw(now, round) for round in now.rounds]
    weights = sample_weights(draws, now.population, tickets(now.customers, now.seed))
    parts = [_earlier(now, one, place) for place, one in enumerate(now.state.earlier)]
    weight = [np.zeros(len(part.frame)) for part in parts]
    for round, draw, own in zip(now.rounds, draws, weights.by_round, strict=True):
        if round in rounds:
            parts.append(_part(now, round, draw))
            weight.append(own[draw.known])
    audience, rows = _audience(now, parts, today)
    labels = _labels(now, parts, rows, audience)
    others = pd.concat([part.others for part in parts]) if parts else pd.DataFrame()
    return Trial(
        audience,
        now.population if population is None else population,
        labels,
        np.concatenate([[], *weight]),
        weights.representative,
        provisional=not any(r.counts for r in now.experiments),
        rolled_out=np.isin(labels.round, [r.number for r in now.rollouts]),
        others={str(name): values.to_numpy(float) for name, values in others.items()},
    )


def _draw(now: Snapshot, round: Round) -> Draw:
    arms = now.arms(round)
    taken = arms["position"].to_numpy() >= 0
    known = ~np.isnan(now.values(round)[taken]) & (round in learnt_from(now))
    reach = np.arange(now.customers) < round.audience
    if round.kind == "rollout":
        reach = now.among([round])
    elif round.population:
        reach[: round.audience] = ledger.load_values(now.folder, round.population)
    row, treated, audit, drawn, chance = (
        arms[n].to_numpy()[taken] for n in ("row", "treated", "audit", "drawn", "probability")
    )
    used = chance if round.holdout == "everyone" else drawn
    return Draw(round.kind, reach, round.representative, row, treated, known, audit, drawn * _kept(round, chance), used)


def _kept(round: Round, probability: np.ndarray) -> np.ndarray:
    """The chance of being among a round's described customers, before the arm is known."""
    held, offered = round.kept
    return probability * offered + (1 - probability) * held if min(round.kept) < 1 else np.ones(len(probability))


def _part(now: Snapshot, round: Round, draw: Draw) -> Part:
    arms, chances = now.arms(round), ledger.chance_columns(len(now.design.offers))
    places = np.flatnonzero(arms["position"] >= 0)[draw.known]
    frame = arms.iloc[places]
    within = frame[chances].mul(round.kept[1] / _kept(round, frame["probability"].to_numpy()), axis=0)
    frame = frame[["row", "position", "arm"]].join(within)
    frame = frame.assign(round=round.number, earlier=False, outcome=now.values(round)[places])
    # An outcome that most customers lack is known only for its cases, who cannot be compared among themselves.
    names = [name for name, one in round.results.items() if name != round.main and 2 * sum(one.known) > round.recorded]
    others = {name: now.values(round, name)[places] for name in names}
    if round.kind != "past" and (rail := now.design.opt_outs):
        others[rail.name] = opt_outs(now, round, rail.name)[places]
    return Part(frame, pd.DataFrame(others, range(len(frame))), round.described, round.described_from)


def _column(now: Snapshot, earlier: Earlier) -> str | None:
    """Which of an earlier campaign's outcomes is this campaign's."""
    outcome, theirs = now.design.outcome or earlier.outcome, earlier.outcome
    if outcome.name != theirs.name and outcome.name in earlier.others:
        return outcome.name
    return theirs.name if outcome.kind in (None, theirs.kind) and outcome.sign == theirs.sign else None


def _places(now: Snapshot, earlier: Earlier) -> list[int]:
    """The earlier campaign's arm for each of this campaign's offers, or -1."""
    theirs = {name.casefold(): arm for arm, name in enumerate(earlier.offers, 1)}
    return [theirs.get(offer.name.casefold(), -1) for offer in now.design.offers]


def _earlier(now: Snapshot, earlier: Earlier, place: int) -> Part:
    """Those who got an offer that this campaign lacks are left out, and the others' chances rescaled."""
    arms, places, column = now.table(earlier.arms), _places(now, earlier), _column(now, earlier)
    chances = np.column_stack([arms[f"p{arm}"] if arm > 0 else np.zeros(len(arms)) for arm in places])
    held = 1 - arms[ledger.chance_columns(len(earlier.offers))].sum(axis=1).to_numpy()
    frame = pd.DataFrame(chances / (held + chances.sum(1))[:, None], columns=ledger.chance_columns(len(places)))
    arm = arms["arm"].map({0: 0} | {theirs: own for own, theirs in enumerate(places, 1)})
    outcome = now.table(earlier.results)[column] if column else np.nan
    number = EARLIER_ROUNDS * (place + 1) - arms["round"].rank(method="dense", ascending=False).astype(int)
    frame = frame.assign(row=-1, position=arms["position"], arm=arm, round=number, earlier=True, outcome=outcome)
    frame = frame[chances.any(1)].dropna()
    return Part(frame, pd.DataFrame(index=range(len(frame))), earlier.described, ())


def _audience(now: Snapshot, parts: list[Part], other: Audience | None) -> tuple[Audience, np.ndarray]:
    """Today's customers, with copies of labelled ones who may have changed since; and each label's row in that."""
    today, copies, rows = now.audience if other is None else other, list[Described](), [np.zeros(0, int)]
    known: set[str] = set()
    for part in (part for part in parts if len(part.frame)):
        if other is None and (part.described is None or part.described_from == now.model_files):
            rows.append(part.frame["row"].to_numpy(int))
            known |= set(today.features)
            continue
        copy = ledger.load_described(now.folder, part.described or "")
        rows.append(len(today) + sum(len(c.ids) for c in copies) + part.frame["position"].to_numpy(int))
        copies.append(copy)
        known |= set(shared_features(today.features, copy.features))
    if other is not None:
        _refuse_missing(now, other, copies)
    # A feature that no labelled customer has could teach a model nothing.
    names = [name for name in today.features if name in known or not copies]
    return stacked(today, copies, names), np.concatenate(rows)


def _refuse_missing(now: Snapshot, other: Audience, copies: list[Described]) -> None:
    learnt = {name for copy in copies for name in shared_features(now.audience.features, copy.features)}
    usable = shared_features(now.audience.features, other.features)
    missing = [f"'{name}'" for name in now.audience.features if name in learnt and name not in usable]
    missing += ["purchases"] * (len(now.audience.products) > 0 and not len(other.products))
    if missing:
        raise InputError(
            f"The new customers lack {', '.join(missing)}, or hold another kind of value there. The campaign learnt "
            "from these, so export the files as the campaign's were."
        )


def _labels(now: Snapshot, parts: list[Part], rows: np.ndarray, audience: Audience) -> Labels:
    columns = ledger.chance_columns(len(now.design.offers))
    names = ["row", "arm", "round", "earlier", "outcome", *columns]
    frame = pd.concat([part.frame[names] for part in parts]) if parts else pd.DataFrame(columns=names)
    arm, chances, customer = (
        frame["arm"].to_numpy(np.int8),
        frame[columns].to_numpy(float),
        frame["row"].to_numpy(int, copy=True),
    )
    if (unlisted := customer < 0).any():
        ids = audience.ids[rows[unlisted]]
        found = now.audience.ids.get_indexer(ids)
        customer[unlisted] = np.where(found >= 0, found, now.customers + pd.factorize(ids)[0])
    outcome, number, earlier = (
        frame[n].to_numpy(t) for n, t in (("outcome", float), ("round", int), ("earlier", bool))
    )
    return Labels(rows, arm > 0, chances.sum(1), outcome.copy(), number, arm, chances, customer, earlier)
