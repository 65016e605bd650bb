"""The Campaigns page's list: the totals, and a card for each campaign."""

import streamlit as st

from dashboard.widgets import ui, work
from dashboard.wording import programme as wording
from dashboard.wording.formats import count
from engine import Campaign, programme
from engine.design.checks import MAX_NAME

PAGE_SIZE = 10
AGAIN = "run again"
PAGES = {"customers": "data", "wait": "results", "results": "results", "roll-out": "target", "nothing": "target"}


def open_campaign(campaign: Campaign) -> None:
    """On the page that takes it further."""
    st.session_state.campaign = campaign.id
    standing = programme.standing(campaign)
    now, step = standing.status, standing.due.step if standing.due else "customers"
    if step == "batch" and not now.tests:
        ui.go("target" if now.results else "plan" if now.state.loaded else "batch")
    ui.go(PAGES.get(step, "batch"))


def show(campaigns: list[Campaign]) -> None:
    _follow_repeat(campaigns)
    standings = [programme.standing(campaign) for campaign in campaigns]
    for total in (total for total in programme.totals(standings) if total.offers_sent):
        forecast, measured = (wording.profit(one, total.currency) for one in (total.forecast, total.measured))
        ui.cards(
            ("Offers sent", count(total.offers_sent), f"in {count(total.campaigns, 'campaign')}"),
            ("Forecast extra profit", forecast[0], forecast[1] or "needs results and a margin"),
            ("Measured extra profit", measured[0], measured[1] or "needs a roll-out's results"),
        )
    for campaign, standing in ui.paged(list(zip(campaigns, standings, strict=True)), PAGE_SIZE):
        _card(campaign, standing)


def _card(campaign: Campaign, standing: programme.Standing) -> None:
    now = standing.status
    figures = wording.figures(standing.offers_sent, standing.forecast, standing.measured, now.design.currency)
    facts = [count(now.customers, "customer"), *figures] if standing.due and now.has_audience else []
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        title = f"**{ui.text(now.name)}**: {ui.text(wording.next_step(standing))}"
        st.markdown(f"{title}  \n:small[{ui.text(' · '.join(facts))}]" if facts else title, width="stretch")
        if st.button("Open", key=f"open {campaign.id}"):
            open_campaign(campaign)
        if now.results and st.button("Run this again", key=f"again {campaign.id}", type="tertiary"):
            _run_again(campaign)
        if st.button("History", key=f"history {campaign.id}", type="tertiary"):
            _history(campaign)
        file = ui.file_name(campaign, "campaign", "liftplan")
        st.download_button("Export", campaign.export, file, key=f"export {campaign.id}", type="tertiary")
        if st.button("Delete", key=f"delete {campaign.id}", type="tertiary"):
            _confirm_delete(campaign)


@st.dialog("Run this again")
def _run_again(campaign: Campaign) -> None:
    with ui.errors():
        st.markdown(
            f"The new campaign starts from what **{ui.text(campaign.name)}** learnt, with the same offers, costs and "
            "do-not-contact lists. Everyone may be tested again. You can then load newer files."
        )
        with st.form("again", border=False):
            name = st.text_input("Name of the new campaign", f"{campaign.name[: MAX_NAME - 7]}, again", MAX_NAME)
            if st.form_submit_button("Create it", type="primary"):
                work.start(campaign, AGAIN, "Carrying the results over", "engine.programme.repeating:job", name=name)
                st.session_state.repeating = campaign.id
                st.rerun()


def _follow_repeat(campaigns: list[Campaign]) -> None:
    for campaign in (one for one in campaigns if one.id == st.session_state.get("repeating")):
        job = work.ended(campaign, AGAIN)
        del st.session_state["repeating"]
        if job and job.state == "done":
            st.session_state.campaign = job.result
            ui.go("data")


@st.dialog("Delete this campaign?")
def _confirm_delete(campaign: Campaign) -> None:
    with ui.errors():
        st.markdown(f"**{ui.text(campaign.name)}**, its customers and its results will be removed for good.")
        if st.button("Delete for good", type="primary"):
            campaign.delete()
            st.session_state.campaign = None
            ui.announce("The campaign was deleted.")


@st.dialog("History", width="large")
def _history(campaign: Campaign) -> None:
    when = st.column_config.DatetimeColumn("When (UTC)", format="D MMM YYYY, HH:mm")
    st.dataframe(campaign.history(), hide_index=True, column_config={"time": when, "who": "Who", "what": "What"})
