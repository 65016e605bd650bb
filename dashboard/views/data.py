"""The campaign's customers: load, check, refresh and exclude them."""

import pandas as pd
import streamlit as st

from dashboard import ui, work
from dashboard.files import drafts
from dashboard.files.findings import opted_out, show_findings
from dashboard.files.mapping import KINDS
from dashboard.files.setup import SLOTS, files_form
from dashboard.formats import count, number, percent
from dashboard.uploads import exclusions_upload
from engine import intake

st.title("Data")
campaign = ui.campaign(needs_audience=False)
job = work.follow(campaign, "load")
now = campaign.now()
if job and job.state == "done":
    work.forget(campaign, "load")
    for slot in SLOTS:
        drafts.discard(campaign, slot)
    if now.results == now.customers:
        ui.go("results")
elif job:
    work.forget(campaign, "load")
    st.caption("Nothing was changed. Adjust the settings below, and load again.")

if not now.has_audience:
    st.markdown("Upload your customers as your tools export them: CSV, Excel or Parquet, zipped or not.")
    files_form(campaign)
    st.stop()


def spread(feature: dict) -> str:
    if feature["kind"] == "category":
        return ", ".join(feature["values"]) + (
            f" … ({count(feature['levels'])} in all)" if feature["levels"] > 4 else ""
        )
    return " to ".join(v if isinstance(v, str) else number(v).removesuffix(".00") for v in feature["values"])


if (summary := intake.stored_summary(campaign)) is None:
    stamp = f"summary {sorted(now.stored.tables.values())}"
    summary = work.result(campaign, stamp, "Summing up the customers", "engine.intake:summarise")
past = [r for r in now.stored.rounds if r.kind == "past"]
st.markdown(
    f"**{count(summary['customers'], 'customer')}** are loaded; **{count(summary['contactable'])}** may be contacted."
)
with st.container(horizontal=True):
    if past:
        ui.next_step("results", "See what the past campaign shows")
    if now.results < now.customers:
        ui.next_step("plan", "Plan the test", primary=not past)

figures = {
    "Customers": summary["customers"],
    "With purchases": summary["buyers"],
    "Products": summary["products"],
    "Past results": sum(r.size for r in past),
}
for place, (label, value) in zip(st.columns(4), figures.items(), strict=True):
    place.metric(label, count(value), border=True)
opted_out(summary)
if report := campaign.notes.get("import"):
    show_findings(report, lambda: campaign.table("left_out"))

st.subheader("What the model knows of each customer")
if summary["features"]:
    rows = [(f["name"], KINDS[f["kind"]], spread(f), percent(f["blank"])) for f in summary["features"]]
    wide = {"Values": st.column_config.TextColumn(width="large")}
    st.dataframe(pd.DataFrame(rows, columns=["Column", "Kind", "Values", "Blank"]), hide_index=True, column_config=wide)
elif not summary["products"]:
    st.warning("Nothing yet, so it can measure the offer but not whom it suits. Add orders or a fuller customer file.")
if summary["details"]:
    st.caption(f"For lists only, never seen by the model: {ui.text(', '.join(list(summary['details'])[:40]))}.")

for trial in past:
    with st.container(horizontal=True, vertical_alignment="center", border=True), ui.errors():
        arms = f"{count(trial.treated)} got the offer and {count(trial.size - trial.treated)} were held out"
        st.markdown(f"**Past campaign:** {arms}.", width="stretch")
        with st.popover("Remove", key=f"remove past {trial.number}"):
            if st.button("Remove its results from this campaign", key=f"confirm past {trial.number}"):
                campaign.cancel(trial.number)
                st.rerun()

notes = campaign.notes
with st.expander("Add or refresh files", expanded=any(notes.get(f"draft {slot}") for slot in SLOTS)):
    if now.stored.rounds:
        st.caption("New customers join and untested ones are updated. Tested customers stay as they were when chosen.")
    else:
        st.caption("Until someone is tested, a new customer file replaces the list.")
    files_form(campaign)
with st.expander("Add a do-not-contact list", expanded=bool(notes.get("draft new exclusions"))):
    exclusions_upload(campaign)
