"""The example campaign, and the simulated world that answers it."""

import numpy as np
import pandas as pd

from engine import progress
from engine.benchmark.presets import PRESETS, QUICK
from engine.benchmark.runner import Benchmark
from engine.campaign import Campaign, snapshot_of
from engine.example import CUSTOMERS, generate_shop
from engine.store.state import Example, Expectation
from engine.store.workspace import Workspace

NAME = "Example shop"
COSTS = {"margin": 20.0, "contact_cost": 0.5, "voucher": 4.0}


def create_example(workspace: Workspace, name: str = NAME) -> Campaign:
    taken = Campaign.all(workspace)
    name = next(free for free in (name, *(f"{name} {n}" for n in range(2, len(taken) + 3))) if free not in taken)
    shop = {"customers": CUSTOMERS, "seed": 0}
    audience = generate_shop(**shop).audience
    with workspace.write():
        campaign = Campaign.create(workspace, name, audience, budget=3000, rounds=3)
        campaign.prefer(expected=Expectation(mean=0.17, rise=60.0))
        with snapshot_of(campaign).locked() as now:
            now.save(None, example=Example(**shop))
        campaign.set_money(None, **COSTS)
    return campaign


def simulate_results(campaign: Campaign) -> None:
    """Record what everyone who is pending would do. The example has no other source of results."""
    shop = generate_shop(**vars(campaign.status().state.example))
    ledger = campaign.ledger()
    for number, pending in ledger[ledger["outcome"].isna()].groupby("round"):
        rows = pd.Index(shop.customers["customer_id"]).get_indexer(pending["customer_id"])
        outcomes = np.where(rows >= 0, shop.outcomes(rows, pending["treated"].to_numpy()), np.nan)
        campaign.record(pending[["customer_id"]].assign(outcome=outcomes), round=number)


def play_remaining_rounds(campaign: Campaign) -> None:
    simulate_results(campaign)
    rounds = campaign.status().rounds_left
    for done in range(rounds):
        with progress.stage(done / (rounds + 1), (done + 1) / (rounds + 1), f"Round {done + 1} of {rounds}"):
            campaign.commit()
            simulate_results(campaign)
    with progress.stage(rounds / (rounds + 1), 1):
        campaign.evaluate()


def prepare_demo(workspace: Workspace) -> None:
    """What a demo's visitor finds: a fresh example, a finished one and a benchmark, all ready in the cache."""
    create_example(workspace, "Example to play").inspect()
    finished = create_example(workspace, "Finished example")
    play_remaining_rounds(finished)
    finished.best_customers()
    finished.inspect(finished.settings.rounds)
    Benchmark(workspace, PRESETS[QUICK].grids).run()
