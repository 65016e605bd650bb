"""Customers whom results show to have said no. They go on a do-not-contact list, like any other."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.campaign import exclusions
from engine.campaign.revision import Revision
from engine.campaign.snapshot import Snapshot
from engine.data.consent import Answers, agreed, screen
from engine.data.consent_columns import counts_sign_ups, sense_of
from engine.store.state import Round

OTHER_MATTER = 0.5  # all had agreed when drawn, so a permission that more than this share lack is to something else


def in_columns(revision: Revision, frame: pd.DataFrame, rows: np.ndarray, answers: Answers | None = None) -> None:
    """Note who says no in the columns that stand beside the results. `rows` are their customers, or -1."""
    rails = {rail.name.casefold() for rail in revision.design.guardrails}
    # The customers' features were looked at when they were loaded.
    for name, reading in screen(frame, answers, skip=revision.now.columns("features")).columns.items():
        no = ~agreed(frame[name], reading.yes) & frame[name].notna().to_numpy() & (rows >= 0)
        stated, refusal = name in (answers or {}), sense_of(name) == "refusal"
        if not (stated or refusal) and no.any() and (no == ~revision.now.offered[rows])[rows >= 0].all():
            continue  # it only says who got the offer, as "Newsletter" does when that is what was sent
        withdrawn = no.sum() <= OTHER_MATTER * len(no) and not counts_sign_ups(name)
        if stated or (reading.sure and (refusal or withdrawn)):
            note(revision, name, rows[no])
        elif not revision.now.opted_out[rows[no]].all() and str(name).casefold() not in rails:
            revision.notes.append(
                f"'{name}' may say who must not be contacted, and is not used. If it does, upload the file as opt-outs."
            )


def note(revision: Revision, column: str, rows: np.ndarray) -> None:
    if len(new := np.setdiff1d(rows[~revision.now.opted_out[rows]], revision.leavers)):
        revision.leavers = np.union1d(revision.leavers, new)
        revision.notes.append(f"Going by '{column}', {len(new):,} more customers will not be contacted again.")


def exclude(revision: Revision, source: str) -> None:
    """On the state that the revision has just saved. Undoing its step takes the list back too."""
    if not len(revision.leavers):
        return
    before = revision.now
    entries = exclusions.entries_of(before.audience.ids[revision.leavers], None)
    exclusions.exclude(Snapshot(before.workspace, before.id), entries, source or "results")
    now = Snapshot(before.workspace, before.id)
    *earlier, last = now.state.recordings
    now.save(None, recordings=(*earlier, replace(last, exclusion=now.state.exclusions[-1].key)))


def opt_outs(now: Snapshot, round: Round, name: str) -> np.ndarray:
    """The guardrail of this name for a round's rows, from its own results, do-not-contact lists and newer consent."""
    # Whoever is drawn again had not yet opted out, so an opt-out belongs to a customer's last round.
    left = now.opted_out & ~now.among(r for r in now.sends if r.number > round.number)
    return np.fmax(now.values(round, name), left[now.arms(round)["row"]])
