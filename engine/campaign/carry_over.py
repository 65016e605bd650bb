"""Starting from earlier campaigns of the workspace: their results, with the features those customers had then."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.campaign.exclusions import carried, with_refusals_of
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import trial_of
from engine.data.descriptions import describe
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, OPTED_OUT
from engine.errors import InputError
from engine.store import campaigns, ledger
from engine.store.files import save_table
from engine.store.state import Earlier, State
from engine.store.workspace import Workspace

MOST_LABELS = 200_000  # a chain of monthly campaigns keeps its latest rounds, up to about this many results


def learning_from(workspace: Workspace, folder: Path, state: State, names: Any, take_offers: bool) -> State:
    """The state with these campaigns' results and do-not-contact lists. They fill in what it has not declared."""
    if names is None:
        return state
    sources = [
        Snapshot(workspace, campaigns.find(workspace, n)) for n in ([names] if isinstance(names, str) else names)
    ]
    design, exclusions = state.design, list(state.exclusions)
    for source in (sources := sorted({s.id: s for s in sources}.values(), key=lambda source: -source.id)):
        if source.folder == folder or not source.results or source.design.outcome is None:
            raise InputError(f"'{source.name}' has no results that this campaign could learn from.")
        if take_offers and source is sources[0]:
            design = _with_offers_of(source.design, design)
        outcome = design.outcome or source.design.outcome
        design = design.changed(outcome=outcome, margin=design.margin, offers=design.offers)
        _refuse_if_unlike(source, replace(state, design=design))
        lists = [one for one in carried(source, folder) if one.key not in [own.key for own in exclusions]]
        exclusions = [*(replace(one, inherited=True) for one in lists), *exclusions]
    inherited = {name for source in sources for one in source.state.earlier for name in (one.campaign, *one.includes)}
    earlier = tuple(_copy(source, folder) for source in sources if source.name not in inherited)
    state = with_refusals_of(sources, folder, state)
    return replace(state, design=design, earlier=earlier, exclusions=tuple(exclusions))


def _with_offers_of(theirs: Design, design: Design) -> Design:
    """With their prices too, as far as those hold for this design's outcome."""
    if outcome := design.outcome:
        theirs = theirs.changed(
            outcome=replace(outcome, kind=outcome.kind or FROM_ORDERS.get(outcome.name)), guardrails=()
        )
    margin, currency = design.margin or theirs.margin, design.currency or theirs.currency
    return design.changed(offers=theirs.offers, margin=margin, currency=currency)


def _refuse_if_unlike(source: Snapshot, state: State) -> None:
    theirs, outcome = source.design, state.design.outcome
    own = {offer.name.casefold() for offer in state.design.offers}
    if own.isdisjoint(offer.name.casefold() for offer in theirs.offers):
        offers = ", ".join(offer.name for offer in theirs.offers)
        raise InputError(
            f"Offers are matched by name, and '{source.name}' tested none of this campaign's. It had: {offers}."
        )
    assert outcome and theirs.outcome
    alike = outcome.kind in (None, theirs.outcome.kind) and outcome.sign == theirs.outcome.sign
    if not alike and not any(outcome.name in r.results and outcome.name != r.main for r in source.rounds):
        raise InputError(f"'{source.name}' measured {theirs.outcome}, so it says nothing of {outcome}.")


def _copy(source: Snapshot, folder: Path) -> Earlier:
    """With what it had itself learnt from earlier campaigns."""
    trial, outcome = trial_of(source), source.design.outcome
    assert outcome is not None
    sizes = pd.Series(trial.labels.round).value_counts().sort_index(ascending=False)
    kept = np.isin(trial.labels.round, sizes.index[sizes.cumsum() - sizes < MOST_LABELS])
    labels = trial.labels[kept]
    rows, position = np.unique(labels.rows, return_inverse=True)
    arms = pd.DataFrame(labels.chances, columns=ledger.chance_columns(labels.offers))
    others = {name: values[kept] for name, values in trial.others.items() if name != OPTED_OUT}
    return Earlier(
        campaign=source.name,
        includes=tuple(name for one in source.state.earlier for name in (one.campaign, *one.includes)),
        offers=tuple(offer.name for offer in source.design.offers),
        outcome=outcome,
        others=tuple(others),
        arms=save_table(folder, arms.assign(round=labels.round, position=position, arm=labels.arm)),
        results=save_table(folder, pd.DataFrame(others | {outcome.name: labels.outcome})),
        described=ledger.save_described(folder, describe(trial.audience, rows)),
        size=len(labels),
    )
