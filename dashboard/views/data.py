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
from dashboard.wording.customers import carried_over, consent_lines, feature_values
from dashboard.wording.formats import count, joined, percent
from engine import Campaign, intake

st.title("Data")
campaign = ui.campaign(needs_audience=False)
if (undone := work.ended(campaign, "undo refresh")) and undone.state == "done":
    ui.announce("The refresh was undone.")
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


def undo_refresh(campaign: Campaign) -> None:
    work.start(campaign, "undo refresh", "Undoing", "engine.work.worker:prepare", verb="undo_refresh", arguments=[])


if (summary := intake.stored_summary(campaign)) is None:
    stamp = f"summary {drafts.version(now)}"
    summary = work.result(campaign, stamp, "Summing up the customers", "engine.intake:summarise")
customers, buyers, products = (summary[name] for name in ("customers", "buyers", "products"))
st.markdown(
    joined(
        f"**{count(customers, 'customer')}** are loaded; **{count(summary['contactable'])}** may be contacted.",
        products and f"{count(buyers)} have bought, from {count(products, 'product')}.",
    )
)
st.caption(ui.text(" ".join(consent_lines(summary))))
if now.state.earlier and not now.rounds:
    st.info(ui.text(carried_over(now)))
with st.container(horizontal=True, vertical_alignment="center"):
    if now.results:
        ui.next_step("results", "See the results" if now.tests else "See what the past campaign shows")
    ui.next_step("plan", "Plan the test", primary=not now.results)
    if what := now.refresh_to_undo:
        question = f"This takes back {what}, with its changes of consent. Do-not-contact lists stand."
        answers = {"Go back to the earlier customers": undo_refresh}
        controls.confirmed(campaign, now, "Undo the refresh", question, answers, **controls.UNDO)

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
    rows = [(f["name"], feature_values(f), percent(f["blank"]), f["kind"].capitalize()) for f in summary["features"]]
    st.dataframe(pd.DataFrame(rows, columns=["Column", "Values", "Blank", "Kind"]), hide_index=True)
elif not products:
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
with ui.section("Do-not-contact lists", bool(drafts.kept(campaign, SLOT))):
    st.caption("Upload unsubscribes or bounces. Whoever is in such a file is kept off every list.")
    exclusions_upload(campaign)
