"""The campaign's customers: load, check, refresh and exclude them."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard.panels import past
from dashboard.panels.files import drafts
from dashboard.panels.files.opt_outs import SLOT, exclusions_upload
from dashboard.panels.files.remarks import show_findings
from dashboard.panels.files.setup import SLOTS, files_form
from dashboard.widgets import controls, ui, work
from dashboard.wording.customers import consent_lines
from dashboard.wording.formats import count, listed, number, percent
from engine import Campaign, intake

st.title("Data")
campaign = ui.campaign(needs_audience=False)
if (undone := work.ended(campaign, "undo refresh")) and undone.state == "done":
    ui.confirm("The refresh was undone.")
job = work.ended(campaign, "load")
now = campaign.status()
if job and job.state == "done":
    for slot in SLOTS:
        drafts.discard(campaign, slot)
    if now.results == now.customers and not now.sends:
        ui.go("results")
elif job:
    st.caption("Nothing was changed. Adjust the settings below, and load again.")

if not now.has_audience:
    st.markdown("Upload your customers as your tools export them: CSV, Excel or Parquet, zipped or not.")
    files_form(campaign)
    st.stop()


def spread(feature: dict) -> str:
    if feature["kind"] == "category":
        more = f" … ({count(feature['levels'])} in all)" * (feature["levels"] > len(feature["values"]))
        return " · ".join(feature["values"]) + more
    ends = [v if isinstance(v, str) else number(v).removesuffix(".00") for v in feature["values"]]
    return f"Always {ends[0]}" if len(set(ends)) == 1 else " to ".join(ends)


def undo_refresh(campaign: Campaign) -> None:
    work.start(campaign, "undo refresh", "Undoing", "engine.work.worker:prepare", verb="undo_refresh", arguments=[])


if (summary := intake.stored_summary(campaign)) is None:
    stamp = f"summary {now.state.version} {[one.key for one in now.do_not_contact]}"
    summary = work.result(campaign, stamp, "Summing up the customers", "engine.intake:summarise")
st.markdown(
    f"**{count(summary['customers'], 'customer')}** are loaded; **{count(summary['contactable'])}** may be contacted."
)
st.caption(ui.text(" ".join(consent_lines(summary))))
if now.state.earlier and not now.rounds:
    earlier = listed(f"{count(one.size, 'result')} of ‘{one.campaign}’" for one in now.state.earlier)
    st.info(f"It starts from {ui.text(earlier)}. If your files are older than today, refresh them below first.")
with st.container(horizontal=True, vertical_alignment="center"):
    if now.results:
        ui.next_step("results", "See the results" if now.tests else "See what the past campaign shows")
    ui.next_step("plan", "Plan the test", primary=not now.results)
    if what := now.refresh_to_undo:
        with st.popover("Undo the refresh", icon=":material/undo:", type="tertiary", key=f"undo {now.state.version}"):
            st.markdown(f"This takes back {ui.text(what)}, with its changes of consent. Do-not-contact lists stand.")
            controls.action(campaign, now, "Go back to the earlier customers", undo_refresh)

figures = [
    ("Customers", summary["customers"], "in your list"),
    ("With purchases", summary["buyers"], f"{percent(summary['buyers'] / summary['customers'])} of customers"),
    ("Products", summary["products"], "in their orders"),
    ("Past results", sum(r.size for r in now.past), "from an earlier campaign"),
    ("Not contacted", summary["customers"] - summary["contactable"], "on no send list"),
]
ui.cards(*((label, count(value), note) for label, value, note in figures if value))
offer, holdout = summary["opted_out"]["offer"], summary["opted_out"]["holdout"]
if offer + holdout:
    st.info(
        f"{count(offer + holdout, 'customer')} opted out or bounced after being put in a batch: {count(offer)} with "
        f"the offer and {count(holdout)} held out. They are off every send list, and still count in results."
    )
if report := now.state.loaded:
    show_findings(vars(report), partial(intake.left_out_rows, campaign, report.left_out_table or ""))

st.subheader("What the model knows of each customer")
if summary["features"]:
    rows = [(f["name"], f["kind"].capitalize(), percent(f["blank"]), spread(f)) for f in summary["features"]]
    widths = {"Column": None, "Kind": 80, "Blank": 60, "Values": 440}
    look = {name: st.column_config.Column(width=width) for name, width in widths.items()}
    st.dataframe(pd.DataFrame(rows, columns=list(widths)), hide_index=True, column_config=look)
elif not summary["products"]:
    st.warning("Nothing yet, so it can measure the offer but not whom it suits. Add orders or a fuller customer file.")
if summary["details"]:
    st.caption(f"For lists only, never seen by the model: {ui.text(', '.join(list(summary['details'])[:40]))}.")

for trial in intake.describe_past(now):
    past.card(campaign, now, trial)

with st.expander("Add or refresh files", expanded=any(drafts.kept(campaign, slot) for slot in SLOTS)):
    if now.rounds:
        st.caption("New customers join, and the others are brought up to date. You see what changes first.")
    else:
        st.caption("Until someone is tested, a new customer file replaces the list. Every refusal stands.")
    files_form(campaign)
with st.expander("Do-not-contact lists", expanded=bool(drafts.kept(campaign, SLOT) or now.do_not_contact)):
    exclusions_upload(campaign)
