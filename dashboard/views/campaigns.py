"""Create, reopen, export and delete campaigns."""

import streamlit as st

from dashboard.serving import is_demo
from dashboard.widgets import ui
from dashboard.wording.formats import count
from engine.campaign import Campaign, Status
from engine.design.checks import MAX_NAME
from engine.errors import InputError
from engine.example.play import create_example

PAGE_SIZE = 10


def open_campaign(campaign: Campaign) -> None:
    st.session_state.campaign = campaign.id
    ui.go(standing(campaign.status())[1])


def standing(now: Status) -> tuple[str, str]:
    """Where a campaign stands, and the page that takes it further."""
    if not now.has_audience:
        return "Needs its customers", "data"
    if pending := sum(r.pending for r in now.rounds if r.kind != "past"):
        return f"Waiting for {count(pending, 'result')}", "results"
    if not now.rounds and now.state.loaded:
        return "Ready to plan", "plan"
    if now.results and (not now.next_size or now.results == now.customers):
        return f"Finished, with {count(now.results, 'result')}", "target"
    return f"Ready for its next batch, with {count(now.rounds_left, 'round')} to go", "batch"


@st.dialog("Delete this campaign?")
def confirm_delete(campaign: Campaign) -> None:
    st.markdown(f"**{ui.text(campaign.name)}**, its customers and its results will be removed for good.")
    if st.button("Delete for good", type="primary"):
        campaign.delete()
        ui.confirm("The campaign was deleted.")


@st.dialog("History", width="large")
def show_history(campaign: Campaign) -> None:
    when = st.column_config.DatetimeColumn("When (UTC)", format="D MMM YYYY, HH:mm")
    st.dataframe(campaign.history(), hide_index=True, column_config={"time": when, "who": "Who", "what": "What"})


def card(campaign: Campaign) -> None:
    now = campaign.status()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        size = f"{count(now.customers, 'customer')} · " if now.has_audience else ""
        st.markdown(f"**{ui.text(now.name)}**  \n:small[{size}{standing(now)[0]}]", width="stretch")
        if st.button("Open", key=f"open {campaign.id}"):
            open_campaign(campaign)
        if st.button("History", key=f"history {campaign.id}", type="tertiary"):
            show_history(campaign)
        file = ui.file_name(campaign, "campaign", "liftplan")
        st.download_button("Export", campaign.export, file, key=f"export {campaign.id}", type="tertiary")
        if st.button("Delete", key=f"delete {campaign.id}", type="tertiary"):
            confirm_delete(campaign)


st.title("Campaigns")
st.markdown("Test an offer on a few customers, learn who responds, and send it only where it pays.")
workspace = ui.workspace()

left, right = st.columns(2)
with left, st.form("new", height="stretch"), ui.errors():
    st.subheader("Start with your own customers")
    name = st.text_input("Campaign name", max_chars=MAX_NAME, placeholder="Spring voucher")
    if st.form_submit_button("Create campaign"):
        open_campaign(Campaign.create(workspace, name))
with right, st.container(border=True, height="stretch"), ui.errors():
    st.subheader("New here?")
    st.write("Run a whole campaign on a made-up shop. You need no files: its customers' responses are simulated.")
    if st.button("Try an example", type="primary", icon=":material/play_arrow:"):
        open_campaign(create_example(workspace))

if ids := [campaign.id for campaign in Campaign.all(workspace).values()]:
    st.subheader("Your campaigns")
    page = st.pagination(-(-len(ids) // PAGE_SIZE)) if len(ids) > PAGE_SIZE else 1
    for id in ids[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]:
        card(Campaign(workspace, id))

if not is_demo():
    with st.expander("Import an exported campaign"), st.form("import", border=False), ui.errors():
        upload = st.file_uploader("Campaign file", type="liftplan")
        name = st.text_input("Name (leave empty to keep its own)", max_chars=MAX_NAME)
        if st.form_submit_button("Import"):
            if upload is None:
                raise InputError("Upload the exported file first.")
            open_campaign(Campaign.restore(workspace, upload.getvalue(), name or None))
