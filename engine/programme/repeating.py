"""Running a campaign again, on what the last one learnt."""

from dataclasses import replace

from engine.campaign import Campaign, snapshot_of
from engine.example.play import create_example
from engine.store.files import save_table
from engine.store.preferences import Preferences
from engine.store.workspace import Workspace


def run_again(campaign: Campaign, name: str) -> Campaign:
    """A new campaign with this one's design, customers and ways of reading files, which learns from its results."""
    last = snapshot_of(campaign)
    last.require_results()
    with campaign.workspace.write():
        again = Campaign.create(campaign.workspace, name, last.audience, **last.design.keywords, learn_from=[last.name])
        with snapshot_of(again).locked() as now:
            loaded = last.state.loaded
            if loaded and loaded.left_out_table:
                loaded = replace(loaded, left_out_table=save_table(now.folder, last.table(loaded.left_out_table)))
            kept = {part: getattr(last.state, part) for part in ("mappings", "sources", "example")}
            # Two campaigns must not write their lists to one place.
            routine = replace(last.state.routine, send=None, holdout=None, delivery=None)
            now.save(
                None, **kept, routine=routine, loaded=loaded, preferences=Preferences(lists=last.preferences.lists)
            )
    return again


def untouched_example(workspace: Workspace) -> Campaign:
    """The example that nobody has sent anything in, or a new one. A double click therefore makes only one."""
    with workspace.write():
        for campaign in Campaign.all(workspace).values():
            if (state := campaign.status().state).example and not state.rounds and not state.earlier:
                return campaign
        return create_example(workspace)


def job(campaign: Campaign, name: str) -> int:
    """For a worker: the new campaign's id."""
    return run_again(campaign, name).id
