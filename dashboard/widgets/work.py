"""Slow work from a page: hand it to a worker, show its progress, and find it again after a reload."""

import time
from typing import Any

import streamlit as st

from dashboard.widgets import ui
from engine.campaign import Campaign
from engine.errors import NotComputed
from engine.work import jobs
from engine.work.jobs import Job

MOMENT = 1.2  # seconds; work that ends sooner is not worth a progress bar


def start(campaign: Campaign | None, key: str, title: str, target: str, **arguments: Any) -> None:
    """Have a worker call `target` ("module:function") with the campaign, or the workspace for a benchmark."""
    jobs.submit(ui.workspace(), _id(campaign), key, title, target, **arguments)


def follow(campaign: Campaign | None, key: str, block: bool = True) -> Job | None:
    """The latest job with this key. While it runs, shows its progress and, if `block`, ends the page there."""
    job, deadline = jobs.latest(ui.workspace(), _id(campaign), key), time.time() + (MOMENT if block else 0)
    while job and job.active and time.time() < deadline:
        time.sleep(0.02)
        job = jobs.get(ui.workspace(), job.id)
    if job and job.active:
        _progress(job.id)
        if block:
            st.stop()
    elif job and job.state == "failed":
        st.error(ui.text(job.message))
    elif job and job.state == "cancelled":
        st.info(f"{ui.text(job.title)}: cancelled.")
    return job


def ended(campaign: Campaign, key: str) -> Job | None:
    """Hold the page while this key's job runs. Gives the job once, when it has ended."""
    if job := follow(campaign, key):
        forget(campaign, key)
        if job.state == "failed":  # its message may be far above the button that started it
            st.toast(ui.text(job.message), icon=":material/error:", duration="long")
    return job


def forget(campaign: Campaign, key: str) -> None:
    jobs.forget(ui.workspace(), campaign.id, key)


def result(campaign: Campaign, key: str, title: str, target: str, block: bool = True, **arguments: Any) -> Any:
    """Run a job once for this key and give what it returned. Until then the page ends here, or gets None."""
    if jobs.latest(ui.workspace(), campaign.id, key) is None:
        start(campaign, key, title, target, **arguments)
    job = follow(campaign, key, block)
    if job and job.state == "done":
        return job.result
    if not (job and job.active):
        with st.container(horizontal=True):
            st.button("Try again", key=f"again {key}", on_click=forget, args=(campaign, key))
            if block and st.session_state.page != "Plan":
                ui.next_step("plan", "Change the plan", primary=False)
    if block:
        st.stop()
    return None


def computed(campaign: Campaign, title: str, verb: str, *arguments: Any) -> Any:
    """A campaign's cached result, such as `evaluate`. A worker computes it first if need be."""
    try:
        return getattr(campaign, verb)(*arguments)
    except NotComputed as missing:
        key = missing.args[0]
    job = jobs.latest(ui.workspace(), campaign.id, key)
    if job and job.state == "done":  # the result has left the cache since
        forget(campaign, key)
    result(campaign, key, title, "engine.work.worker:prepare", verb=verb, arguments=arguments)
    return computed(campaign, title, verb, *arguments)


def _id(campaign: Campaign | None) -> int | None:
    return campaign.id if campaign else None


@st.fragment(run_every=0.4)
def _progress(job_id: int) -> None:
    job = jobs.get(ui.workspace(), job_id)
    if job is None or not job.active:
        st.session_state.refusal = st.session_state.get("shown_refusal")  # the user may not have read it yet
        st.rerun()
    step = "waiting for its turn" if job.state == "waiting" else job.message[:1].lower() + job.message[1:]
    with st.container(border=True):
        st.progress(min(1.0, job.progress), ui.text(f"{job.title}: {step}" if step else job.title))
        st.button("Cancel", key=f"cancel {job_id}", on_click=jobs.cancel, args=(ui.workspace(), job_id))
