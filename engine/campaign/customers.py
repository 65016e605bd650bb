"""Loading and refreshing a campaign's customers."""

import numpy as np

from engine.campaign.plans import fit_budget
from engine.campaign.snapshot import OVERTAKEN, Snapshot, excluded
from engine.data.audience import Audience
from engine.data.refresh import refresh
from engine.errors import InputError
from engine.store.audiences import save_audience


def set_audience(before: Snapshot, audience: Audience) -> None:
    # Until someone is in the ledger nothing depends on the old rows, so a wrong file can simply be replaced.
    if before.rounds:
        audience = refresh(before.audience, audience, np.zeros(0, int))
    tables = save_audience(before.folder, audience)
    try:
        excluded(audience, before.exclusions)
    except InputError as error:
        raise InputError(f"This campaign's do-not-contact list could no longer be applied. {error}") from error
    with before.locked() as now:
        if now.rounds and (not before.rounds or now.audience_files != before.audience_files):
            raise InputError(OVERTAKEN)
        verb = "Refreshed" if before.has_audience else "Loaded"
        now.save(f"{verb} the audience: {len(audience):,} customers", audience=tables)
        fit_budget(Snapshot(now.workspace, now.id))
