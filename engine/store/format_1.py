"""A campaign as version 0.1.0 stored it, turned into today's state. Workspaces and exports both come through here."""

import json
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sqlite_utils import Database

from engine.data.descriptions import describe
from engine.data.measures import fits, settled_kind
from engine.data.orders import order_keys
from engine.design.declared import Design
from engine.design.offers import COSTS, SOLE_OFFER
from engine.design.outcomes import FROM_ORDERS, UNNAMED, WINDOW, Outcome
from engine.design.settings import Settings
from engine.design.who import conditions
from engine.errors import StorageError
from engine.store import ledger, state
from engine.store.audiences import MODEL_PARTS, PARTS, load_audience
from engine.store.files import load_table, save_table
from engine.store.packing import unpack
from engine.store.preferences import Expectation, ListFormat, Preferences

T = TypeVar("T")
Saved = dict[str, Any]  # settings, notes, tables (by name), rounds (each with its `rows`) and history


def read(db: Database, campaign: dict[str, Any]) -> Saved:
    """A row of a workspace's `campaigns` table, in the shape of an export."""
    rounds = list(db["rounds"].rows_where("campaign = ?", [campaign["id"]], "number"))
    for round in rounds:
        query = "SELECT * FROM ledger WHERE campaign = ? AND round = ? ORDER BY row"
        round["rows"] = pd.read_sql(query, db.conn, params=(campaign["id"], round["number"]))
    history = list(db["history"].rows_where("campaign = ?", [campaign["id"]], "id"))
    parts = {part: json.loads(campaign[part]) for part in ("settings", "notes", "tables")}
    return parts | {"rounds": rounds, "history": history}


def upgrade(folder: Path, saved: Saved) -> state.State:
    """Its tables are already in `folder`."""
    notes, tables = saved["notes"], saved["tables"]
    audience = {part: tables[part] for part in PARTS if part in tables}
    outcome = _outcome(saved)
    rounds = [_round(folder, saved, number, outcome) for number in range(len(saved["rounds"]))]
    with suppress(StorageError):  # one campaign's damaged file must not keep the others from opening
        rounds = _with_customers(folder, saved, audience, rounds)
    settings = Settings(**saved["settings"])
    design = _design(notes, settings, outcome)
    rounds, orders, recordings = _recordings(folder, saved, design, rounds)
    drafts = {key.removeprefix("draft "): file for key, file in notes.items() if key.startswith("draft ") and file}
    return state.State(
        design=design,
        version=len(saved["history"]),
        chosen_strategy=settings.strategy,
        budget_stated=True,
        audience=audience,
        loaded=_typed(state.Loaded, notes["import"], left_out_table=tables.get("left_out"))
        if "import" in notes
        else None,
        exclusions=_exclusions(folder, saved),
        rounds=tuple(rounds),
        orders=orders,
        recordings=recordings,
        mappings={shape: _typed(state.Choices, said) for shape, said in notes.get("mappings", {}).items()},
        preferences=Preferences(
            drafts, _typed(ListFormat, notes.get("export")), _typed(Expectation, notes.get("expected"))
        ),
        example=_typed(state.Example, notes["example"]) if "example" in notes else None,
    )


def _typed(kind: type[T], note: dict[str, Any] | None, **more: Any) -> T:
    known = {part.name for part in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in (note or {}).items() if name in known} | more)


def _outcome(saved: Saved) -> Outcome | None:
    """What the order exports measured, or else what the results look like."""
    values = np.concatenate([[], *(round["rows"]["outcome"].to_numpy(float) for round in saved["rounds"])])
    used = saved["notes"].get("order_outcome")
    if used and fits(FROM_ORDERS[used["outcome"]], values):
        return Outcome(used["outcome"], FROM_ORDERS[used["outcome"]], used["window"], "higher")
    if np.isnan(values).all():
        return None
    return Outcome(UNNAMED, settled_kind(UNNAMED, values), used["window"] if used else WINDOW, "higher")


def _design(notes: dict[str, Any], settings: Settings, outcome: Outcome | None) -> Design:
    money, unit, rule = notes.get("money", {}), notes.get("margin_unit"), notes.get("rule")
    margin = money.get("margin") if unit or money.get("margin") != 1 else None  # 1 stood for none typed
    if unit and outcome and outcome.kind and (unit == "revenue") != (outcome.kind == "money"):
        margin = None
    terms = []
    if rule and rule["bound"] is not None:
        terms = [(rule["column"], ">=" if rule["at_least"] else "<=", rule["bound"])]
    elif rule and rule["values"]:
        terms = [(rule["column"], "in", rule["values"])]
    offer = replace(SOLE_OFFER, **{cost: money[cost] for cost in COSTS if cost in money})
    return Design((offer,), outcome, margin=margin, cap=money.get("cap"), rule=conditions(terms), settings=settings)


def _round(folder: Path, saved: Saved, index: int, outcome: Outcome | None) -> state.Round:
    """Rounds get negative ids, which no later one has. How each was chosen was not stored."""
    old = saved["rounds"][index]
    rows, note = old["rows"], saved["notes"].get(f"rollout {old['number']}") if old["kind"] == "rollout" else None
    rows = rows.assign(arm=rows["treated"], p1=rows["probability"], position=np.arange(len(rows)))
    effect = tuple(note["forecast"][part] for part in ("value", "low", "high")) if note else ()
    return state.Round(
        id=_id(saved, old["number"]),
        number=old["number"],
        kind=old["kind"],
        committed=old["committed"],
        arms=ledger.save_arms(folder, rows, 1, with_ids=old["kind"] == "past"),
        sizes=ledger.arm_sizes(rows["arm"].to_numpy(int), 1),
        audience=old["audience"],
        forecast=state.Forecast(note["share"], effect if np.isfinite(effect).all() else None) if note else None,
        sent=old["sent"],
        representative=bool(old["representative"]),
        main=outcome.name if outcome else None,
    )


def _id(saved: Saved, number: int) -> int:
    return -1 - [round["number"] for round in saved["rounds"]].index(number)


def _results(folder: Path, rows: pd.DataFrame, outcome: Outcome | None) -> dict[str, state.Measured]:
    values = rows["outcome"].to_numpy(float)
    if outcome is None or np.isnan(values).all():
        return {}
    return {outcome.name: ledger.save_measured(folder, values, rows["treated"].to_numpy(int), 1)}


def _with_customers(folder: Path, saved: Saved, files: dict[str, str], rounds: list[state.Round]) -> list[state.Round]:
    """Tested customers' features were frozen in the audience itself, and a past campaign's were never drawn again."""
    if not rounds:
        return rounds
    audience, done = load_audience(folder, files), []
    source = tuple(files[part] for part in MODEL_PARTS)
    reached = np.ones(len(audience), bool)
    for round, old in zip(rounds, saved["rounds"], strict=True):
        rows = old["rows"]["row"].to_numpy()
        described = ledger.save_described(folder, describe(audience, rows))
        population = ledger.save_values(folder, reached[: round.audience])
        done.append(replace(round, described=described, described_from=source, population=population))
        reached[rows] &= round.kind != "past" or round.representative
    return done


def _exclusions(folder: Path, saved: Saved) -> tuple[state.ExclusionList, ...]:
    """One table held all lists, and a note how many entries each had added."""
    if "exclusions" not in saved["tables"]:
        return ()
    name, sizes = saved["tables"]["exclusions"], saved["notes"].get("exclusions_added", [])
    try:
        entries = load_table(folder, name)
    except StorageError:  # it stays in force, and reading it gives the remedy
        return (state.ExclusionList(name, sum(sizes)),)
    ends = [len(entries) - sum(sizes[place:]) for place in range(len(sizes) + 1)]
    parts = [entries.iloc[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    parts = parts if len(parts[0]) else parts[1:]
    return tuple(state.ExclusionList(save_table(folder, part), len(part)) for part in parts)


def _recordings(
    folder: Path, saved: Saved, design: Design, rounds: list[state.Round]
) -> tuple[list[state.Round], state.OrderLog, tuple[state.Recording, ...]]:
    """Play the undo entries again from the start. An order export could have several, or none if it only waited."""
    undo = {entry["id"]: unpack(entry["undo"]) for entry in saved["history"] if entry["undo"]}
    uploads = [upload for upload in saved["notes"].get("order_uploads", []) if undo.keys() >= set(upload["entries"])]
    rows = {round["number"]: round["rows"].astype({"outcome": float}).set_index("row") for round in saved["rounds"]}
    exported = {entry for upload in uploads for entry in upload["entries"]}

    def results(number: int) -> dict[str, state.Measured]:
        """As the entries that are left in `undo` made them. An export vouched for all that no later file changed."""
        from_orders = pd.Series(False, rows[number].index)
        for entry in sorted(undo):
            if len(changed := undo[entry].loc[undo[entry]["round"] == number, "row"]):
                from_orders[slice(None) if entry in exported else from_orders.index.isin(changed)] = entry in exported
        marks = (from_orders & rows[number]["outcome"].notna()).to_numpy()
        stored = ledger.save_values(folder, marks) if marks.any() else None
        found = _results(folder, rows[number], design.outcome)
        return {name: replace(one, from_orders=stored) for name, one in found.items()}

    rounds = [replace(round, results=results(round.number)) for round in rounds]
    current, recordings = _order_log(folder, saved, uploads), []
    while undo or uploads:
        is_export = bool(uploads) and uploads[-1]["after"] >= max(undo, default=0)
        entries = uploads.pop()["entries"] if is_export else [max(undo)]
        touched, count = set[int](), 0
        for entry in reversed(entries):
            for number, before in undo.pop(entry).groupby("round"):
                rows[number].loc[before["row"], "outcome"] = before["outcome"].to_numpy()
                touched, count = touched | {number}, count + len(before)
        none_left = all(round["outcome"].isna().all() for round in rows.values()) and not uploads
        recordings.append(
            state.Recording(
                f"the upload of {'orders that gave ' * is_export}{count:,} results",
                {_id(saved, number): results(number) for number in touched},
                _order_log(folder, saved, uploads),
                (replace(design, outcome=None), design) if none_left else None,
            )
        )
    return rounds, current, tuple(reversed(recordings))


def _order_log(folder: Path, saved: Saved, uploads: list[dict[str, Any]]) -> state.OrderLog:
    if not uploads:
        return state.OrderLog()
    ids = {round["arms_hash"]: _id(saved, round["number"]) for round in saved["rounds"]}
    zones = saved["notes"].get("order_outcome", {}).get("zones", {})
    measured = [round for round in saved["rounds"] if str(round["number"]) in zones]
    # Whoever was still pending in a measured round could not be found in the orders.
    lacking = [
        r["rows"].loc[r["rows"]["outcome"].isna(), "row"] for r in measured if r["rows"]["outcome"].notna().any()
    ]
    unfindable = np.concatenate([np.zeros(0, int), *lacking])
    typed = [
        _typed(
            state.OrderUpload,
            old,
            name="the earlier export",
            source=1,
            period=tuple(old["period"]),
            rounds=tuple(ids[h] for h in old["batches"] if h in ids),
            zone=next(iter(zones.values()), "UTC"),
            unfindable=ledger.save_values(folder, unfindable) if len(unfindable) else None,
            whole=False,
        )
        for old in uploads
    ]
    table = saved["tables"]["orders"]
    with suppress(StorageError):
        table = save_table(folder, _merged(load_table(folder, table), uploads))
    return state.OrderLog(table, tuple(typed), {_id(saved, r["number"]): zones[str(r["number"])] for r in measured})


def _merged(orders: pd.DataFrame, uploads: list[dict[str, Any]]) -> pd.DataFrame:
    """Every export's orders were kept, and each order counted as the one that reached furthest had it."""
    furthest_last = sorted(uploads, key=lambda upload: (upload["priced"], upload["period"][1], upload["number"]))
    rank = orders.upload.map({upload["number"]: rank for rank, upload in enumerate(furthest_last)})
    when = orders.time.where((orders.value < 0) | any(upload["reused"] for upload in uploads))
    ranked = orders.assign(rank=rank, when=when)[rank.notna()].sort_values("rank", kind="stable")
    orders = ranked.drop_duplicates(["row", "key", "when"], keep="last").sort_index(ignore_index=True)
    priced = orders.upload.isin([upload["number"] for upload in uploads if upload["priced"]])
    key = order_keys(orders, orders.key.mask(orders.key.str.startswith("@")))
    return orders[["time", "value", "counted"]].assign(
        row=orders.row.astype(np.int32), priced=priced, key=key, source=1
    )
