"""Create, reopen, export and delete campaigns."""

import streamlit as st

from dashboard.panels import programme
from dashboard.serving import is_demo
from dashboard.widgets import ui
from engine.campaign import Campaign
from engine.design.checks import MAX_NAME
from engine.errors import InputError
from engine.programme.repeating import untouched_example

st.title("Campaigns")
st.markdown("Test an offer on a few customers, learn who responds, and send it only where it pays.")
workspace = ui.workspace()

left, right = st.columns(2)
with left, st.form("new", height="stretch"), ui.errors():
    st.subheader("Start with your own customers")
    name = st.text_input("Campaign name", max_chars=MAX_NAME, placeholder="Spring voucher")
    if st.form_submit_button("Create campaign"):
        programme.open_campaign(Campaign.create(workspace, name))
with right, st.container(border=True, height="stretch"), ui.errors():
    st.subheader("New here?")
    st.write("Run a whole campaign on a made-up shop. You need no files: its customers' responses are simulated.")
    if st.button("Try an example", type="primary", icon=":material/play_arrow:"):
        programme.open_campaign(untouched_example(workspace))

if campaigns := list(Campaign.all(workspace).values()):
    st.subheader("Your campaigns")
    programme.show(campaigns)

if not is_demo():
    with st.expander("Import an exported campaign"), st.form("import", border=False), ui.errors():
        upload = st.file_uploader("Campaign file", type="liftplan")
        name = st.text_input("Name (leave empty to keep its own)", max_chars=MAX_NAME)
        if st.form_submit_button("Import"):
            if upload is None:
                raise InputError("Upload the exported file first.")
            programme.open_campaign(Campaign.restore(workspace, upload.getvalue(), name or None))
