"""Creating a campaign, and changing what it declares."""

import shutil
import zlib
from dataclasses import replace
from typing import Any

from engine.acquisition import mismatch
from engine.campaign import carry_over, measuring
from engine.campaign.snapshot import Snapshot
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import COSTS
from engine.design.settings import Settings
from engine.design.who import Condition
from engine.errors import InputError
from engine.store import campaigns
from engine.store.audiences import save_audience
from engine.store.state import State
from engine.store.workspace import Workspace


def create(workspace: Workspace, name: str, audience: Audience | None, wanted: dict[str, Any]) -> int:
    name, folder = campaigns.free_name(workspace, name), campaigns.new_folder(workspace)
    earlier = wanted.pop("learn_from", None)
    state = _with_design(State(salt=zlib.crc32(name.encode()), version=1), wanted)
    try:
        state = replace(state, audience={} if audience is None else save_audience(folder, audience))
        state = carry_over.learning_from(workspace, folder, state, earlier, take_offers="offers" not in wanted)
        with workspace.write():
            campaign = campaigns.insert(workspace, name, folder, state)
            campaigns.log(workspace, campaign, "Created the campaign")
            fit_budget(Snapshot(workspace, campaign), asked="budget" in wanted)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return campaign


def configure(before: Snapshot, wanted: dict[str, Any]) -> None:
    earlier = wanted.pop("learn_from", None)
    with before.locked() as now:
        state = _with_design(now.state, wanted)
        _check_against_ledger(now, state.design)
        if (state.design.outcome, state.design.guardrails) != (now.design.outcome, now.design.guardrails):
            prices = {part: getattr(state.design, part) for part in wanted.keys() & {"margin", "offers"}}
            state = measuring.redeclared(now, state, prices)
        state = carry_over.learning_from(now.workspace, now.folder, state, earlier, take_offers=False)
        learnt = ", ".join(one.campaign for one in state.earlier) or "no earlier campaign"
        entry = _entry(now.design, state.design, **({} if earlier is None else {"learn from": learnt}))
        now.save(entry, **vars(state))
        if wanted.keys() & {"budget", "who", "offers", "rounds"}:
            fit_budget(
                Snapshot(now.workspace, now.id), asked=state.design.settings.budget != now.design.settings.budget
            )
        if "rule" in wanted and now.has_audience:
            now.meeting(state.design.rule)  # refuses a column that the customers lack


def set_money(before: Snapshot, offer: str | None, amounts: dict[str, Any]) -> None:
    with before.locked() as now:
        design = now.design.priced(offer, **amounts)
        now.save(_entry(now.design, design), design=design)


def fit_budget(now: Snapshot, asked: bool = False) -> None:
    """Under the write lock: a budget that was just `asked` for must fit the audience, and any other is cut to fit.

    It also refuses conditions that cannot be applied to the customers.
    """
    if not now.has_audience:
        return
    settings, arms, reach = now.design.settings, len(now.design.offers) + 1, int(now.population.sum())
    if asked and settings.budget > now.customers:
        raise InputError(f"The budget of {settings.budget:,} is more than the audience of {now.customers:,} customers.")
    if now.tests or not reach:
        return
    budget, room = (settings.budget, now.customers) if now.state.budget_stated else (Settings.budget, reach)
    budget = max(arms, budget if budget <= room else reach // 2)
    if budget != settings.budget:
        now.save(None, design=now.design.changed(budget=budget, rounds=min(settings.rounds, budget // arms)))


def checked_import(state: State) -> State:
    """A design that came in a file gets the checks that a typed one does."""
    return replace(state, design=_with_design(State(), state.design.keywords).design)


def _with_design(state: State, wanted: dict[str, Any]) -> State:
    """A model without draws can only choose at random. The strategy that was asked for returns with one that has."""
    chosen = str(wanted.get("strategy") or state.chosen_strategy or Settings.strategy)
    reason = mismatch(str(wanted.get("model", state.design.settings.model)), chosen)
    if reason and "strategy" in wanted:
        raise InputError(reason)
    design = state.design.changed(**wanted | {"strategy": "random" if reason else chosen})
    stated = state.budget_stated or "budget" in wanted
    return replace(state, design=design, chosen_strategy=chosen, budget_stated=stated)


def _check_against_ledger(now: Snapshot, new: Design) -> None:
    old, spent = now.design, sum(r.spent for r in now.tests)
    if now.tests and new.settings.seed != old.settings.seed:
        raise InputError("The seed cannot change once a batch is committed: the draws so far depend on it.")
    if now.tests and new.holdout != old.holdout:
        raise InputError("The hold-out cannot change once a batch is committed. Cancel it, or start another campaign.")
    if new.settings.budget < spent or new.settings.rounds < len(now.tests):
        raise InputError(f"The plan cannot be less than what is done: {spent:,} tested, {len(now.tests)} rounds.")
    sent = [offer.name for offer in old.offers[: now.offers_sent]]
    names = [offer.name for offer in new.offers]
    if len(names) < len(sent) or any(name in names and names.index(name) != sent.index(name) for name in sent):
        raise InputError(f"Offers in the ledger keep their places: {', '.join(sent)}. Rename them, or add more after.")


def _entry(old: Design, new: Design, **more: str) -> str | None:
    """The change, for the history."""
    before, after = _in_words(old), _in_words(new)
    changed = {name: value for name, value in after.items() if value != before.get(name, 0)} | more
    parts = [f"{name} to {'its default' if value in (None, {}) else value}" for name, value in changed.items()]
    return "Set " + ", ".join(parts) if parts else None


def _in_words(design: Design) -> dict[str, Any]:
    def each(conditions: tuple[Condition, ...]) -> str | None:
        return " and ".join(map(str, conditions)) or None

    parts = design.keywords | {"who": each(design.who), "rule": each(design.rule)}
    parts["offers"] = ", ".join(offer.name for offer in design.offers)
    parts["outcome"] = design.outcome and str(design.outcome)
    parts["guardrails"] = "; ".join(map(str, design.guardrails)) or "none"
    parts = {name.replace("_", " "): value for name, value in parts.items()}
    for offer in design.offers:
        whose = f" of '{offer.name}'" * (len(design.offers) > 1)
        parts |= {cost.replace("_", " ") + whose: getattr(offer, cost) for cost in COSTS}
    return parts
