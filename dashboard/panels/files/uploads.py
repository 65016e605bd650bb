"""Take in what happened after a send: results, orders or opt-outs, with a preview."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.panels.files.opt_outs import exclusions_upload
from dashboard.panels.files.remarks import show_findings
from dashboard.widgets import controls, ui, work
from dashboard.wording.formats import count, joined, listed
from dashboard.wording.recording import recorded, upload_lines
from dashboard.wording.terms import MEASURES, round_name
from engine import intake
from engine.campaign import Campaign, Status
from engine.data.measures import LAPSED, order_measure
from engine.design.outcomes import LONGEST_WINDOW
from engine.intake.result_columns import column_of

KINDS = {
    "orders": ("Order export", "All orders since the send, straight from your shop or till."),
    "results": ("Results by customer", "One row a customer, with whether they bought or how much."),
    "exclusions": ("Opt-outs and bounces", "They leave every send list, and still count in their group."),
}
ANSWERS: dict[str, dict[Any, str]] = {  # to the questions that an upload may raise, by the option that each sets
    "overlap": {"replace": "It replaces the earlier orders of those days", "add": "It adds to them"},
    "trust_holdout": {True: "The file covers everyone, and the hold-out truly did nothing"},
}
FIELD: dict[str, Any] = {"width": 190, "persist_state": "session"}  # a failed upload must not lose what was entered


def results_upload(campaign: Campaign, now: Status) -> None:
    begun = next((kind for kind in KINDS if drafts.kept(campaign, f"new {kind}")), None)
    has_orders = now.state.orders.uploads or (now.state.loaded and now.state.loaded.orders_until)
    title = "Upload results" if now.pending else "Correct results, or add opt-outs"
    with st.expander(title, bool(now.pending or begun)):
        kind = st.segmented_control(
            "What do you have?",
            KINDS,
            default=begun or ("orders" if has_orders else "results"),
            required=True,
            format_func=lambda kind: KINDS[kind][0],
            key=f"kind {campaign.id}",
        )
        everyone = kind != "exclusions" and now.design.holdout == "everyone"
        st.caption(joined(KINDS[kind][1], everyone and "It must cover all customers: the others are the hold-out."))
        if kind == "exclusions":
            exclusions_upload(campaign)
        elif done := drafts.applied(campaign, f"record {kind}", f"new {kind}"):
            ui.announce(ui.text(recorded(done)))
        elif file := mapped_file(campaign, kind, f"new {kind}", KINDS[kind][0]):
            key = f"{campaign.id} {drafts.kept(campaign, f'new {kind}')['id']}"  # type: ignore[index]
            options = _order_options(now, key) if kind == "orders" else _result_options(now, key, list(file["roles"]))
            _preview(campaign, now, kind, key, {"file": file, **options})


def _measure_options(now: Status, key: str) -> dict[str, Any]:
    """What to measure in orders, and for how long. `outcome` is None where the campaign's own stays."""
    outcome, look = now.design.outcome, {"format_func": MEASURES.get, "key": f"{key} outcome", **FIELD}
    own = order_measure(outcome, outcome.name in now.state.orders.vouched) if outcome else None
    chosen = None
    if own != LAPSED:
        usual = own if outcome else now.preferences.expected.outcome
        hint = "The one that the offer is judged by. An export gives all three."
        index = list(MEASURES).index(usual) if usual else None
        chosen = st.selectbox("Measure", MEASURES, index, help=hint, placeholder="None of these", **look)
    days = st.number_input("Days after the send", 1, LONGEST_WINDOW, now.design.window, key=f"{key} window", **FIELD)
    return {"outcome": None if chosen == own else chosen, "window": days}


def _result_options(now: Status, key: str, columns: list[str]) -> dict[str, Any]:
    guardrails = {}
    with st.container(horizontal=True):
        for name in (rail.name for rail in now.design.guardrails):
            index = columns.index(found) if (found := column_of(now, name, columns)) else None
            look: dict[str, Any] = {"placeholder": "Not in this file", "key": f"{key} guardrail {name}", **FIELD}
            guardrails[name] = st.selectbox(f"Guardrail: {ui.text(name)}", columns, index, **look)
    sales = now.design.money().sign > 0
    label = f"It lists every {'buyer' if sales else 'case'}: the rest of the round "
    label += "bought nothing" if sales else "count as zero"
    hint = "Otherwise customers who are not in the file stay pending."
    zero = st.checkbox(label, help=hint, key=f"{key} zero", persist_state="session")
    options = {"absent_is_zero": zero, "guardrails": guardrails}
    if len(now.sends) > 1:
        names = {r.number: round_name(now, r.number) for r in now.sends}
        look = FIELD | {"placeholder": "The latest" if zero else "Work it out", "key": f"{key} round"}
        options["round"] = st.selectbox("These are the results of", names, None, names.__getitem__, **look)
    return options


def _order_options(now: Status, key: str) -> dict[str, Any]:
    sent: dict[str, str] = {}
    with st.container(horizontal=True):
        options = _measure_options(now, key)
        for send in (r for r in now.sends if r.pending):
            day = date.fromisoformat(send.sent[:10]) if send.sent else None
            label, hint = f"{round_name(now, send.number)} was sent on", "Left empty, orders count from its commit."
            chosen = st.date_input(label, day, help=hint, key=f"{key} {send.id} {day}", **FIELD)
            sent |= {str(send.number): chosen.isoformat()} if chosen and chosen != day else {}
    with st.container(horizontal=True):
        hint = "The days that you asked your shop for. Left empty: from the file's first order to its last."
        period = [
            st.date_input(label, None, max_value="today", help=hint, key=f"{key} {label}", **FIELD)
            for label in ("Export covers from", "Up to and including")
        ]
    return options | {"sent": sent, "period": [day and day.isoformat() for day in period]}


def _preview(campaign: Campaign, now: Status, kind: str, key: str, arguments: dict[str, Any]) -> None:
    arguments |= {"kind": kind, "seen": now.state.version}

    def ask() -> Any:
        return drafts.ask(campaign, "Checking what would change", "record_as_shown", None, preview=True, **arguments)

    while (seen := ask()) and "question" in seen:
        st.warning(ui.text(seen["question"]))
        answers = ANSWERS.get(option := seen["option"], {})
        look: dict[str, Any] = {"key": f"{key} {option}", "label_visibility": "collapsed", "persist_state": "session"}
        if not answers or (answer := st.radio(option, answers, None, answers.get, **look)) is None:
            return
        arguments[option] = answer
    if seen and seen.get("standing"):
        label = f"Let the orders overwrite {count(seen['standing'], 'result')} that came from a file"
        if st.checkbox(label, key=f"{key} overwrite", persist_state="session"):
            arguments["overwrite"] = True
            seen = ask()
    if not seen or "question" in seen:
        return
    _show(campaign, now, seen)

    def start(campaign: Campaign) -> None:
        work.start(campaign, f"record {kind}", "Recording", "engine.intake:record_as_shown", preview=False, **arguments)

    label = "Record the results" if seen["changes"] or kind == "results" else "Keep these orders"
    look = {"type": "primary", "icon": ":material/check:", "disabled": not seen["changed"]}
    controls.action(campaign, now, label, start, key, **look)


def _show(campaign: Campaign, now: Status, seen: dict[str, Any]) -> None:
    show_findings(seen, lambda: intake.left_out_rows(campaign, seen["left_out_file"]))
    if seen["changes"]:
        with st.expander("What changes, corrections first", expanded=bool(seen["corrected"])):
            names = {"customer_id": "Customer", "round": "Round", "before": "Now", "outcome": "Will be"}
            table = pd.DataFrame(seen["changes"])[list(names)].astype({"before": float, "outcome": float})
            table["round"] = [round_name(now, number) for number in table["round"]]
            st.dataframe(table.rename(columns=names), hide_index=True, placeholder="pending")
    verbs = {"new": "adds", "corrected": "corrects"}
    parts = [f"{verb} **{count(seen[name], 'result')}**" for name, verb in verbs.items() if seen[name]]
    lead = f"This {listed(parts)}" if parts else "This leaves the main outcome as it is"
    if len(now.sends) > 1 and seen["rounds"]:
        lead += f" in {listed([round_name(now, number).lower() for number in seen['rounds']])}"
    counts = {"unchanged": "Already recorded", "pending": "Still pending afterwards"}
    lead = f"{lead}." if seen["changed"] else "This file changes nothing."
    st.markdown(lead + "".join(f" {text}: {count(seen[name])}." for name, text in counts.items() if seen[name]))
    st.caption(ui.text(" ".join(upload_lines(seen))))
