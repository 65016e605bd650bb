"""The example campaign, and the simulated world that answers it."""

import numpy as np
import pandas as pd

from engine import progress
from engine.benchmark.presets import PRESETS, QUICK
from engine.benchmark.runner import Benchmark
from engine.campaign import Campaign, prefer, snapshot_of
from engine.data.audience import Audience
from engine.data.history import BASKET, FREQUENCY, SPEND
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.example import Shop, generate_shop
from engine.store.preferences import Expectation
from engine.store.state import Example
from engine.store.workspace import Workspace

NAME = "Example shop"
CUSTOMERS = 20_000
DESIGN = {
    "offers": [Offer("£5 voucher", contact_cost=0.6, voucher=5), Offer("Free delivery", contact_cost=0.6, voucher=3)],
    "outcome": Outcome("bought", "yes/no"),
    "margin": 30,
    "currency": "GBP",
    "holdout": "everyone",
    "budget": 4500,
    "rounds": 3,
}
EXPECTED = Expectation(mean=0.035, rise=80.0)
BESTSELLERS = {
    "Coffee": "Espresso beans, Filter papers, Decaf, Ground coffee, Coffee pods, Cafetière, Cold brew, Milk frother",
    "Bakery": "Sourdough, Croissants, Rye bread, Bagels, Scones, Baguette, Muffins, Brioche",
    "Garden": "Compost, Tulip bulbs, Twine, Grass seed, Trowel, Plant pots, Watering can, Secateurs",
    "Pets": "Dog food, Cat litter, Bird seed, Cat food, Chew toy, Dog lead, Fish flakes, Pet bed",
    "Baby": "Nappies, Wipes, Bibs, Baby food, Muslins, Rattle, Sleepsuit, Sippy cup",
    "Wine": "House red, Prosecco, Rosé, House white, Rioja, Port, Cava, Corkscrew",
    "Sport": "Running socks, Yoga mat, Tennis balls, Water bottle, Goggles, Football, Skipping rope, Bike lights",
    "Books": "Crime novel, Cookbook, Road atlas, Biography, Picture book, Travel guide, Poetry, Puzzle book",
}


def create_example(workspace: Workspace, name: str = NAME, seed: int = 0) -> Campaign:
    taken = Campaign.all(workspace)
    name = next(free for free in (name, *(f"{name} {n}" for n in range(2, len(taken) + 3))) if free not in taken)
    example = Example(CUSTOMERS, seed, offers=2)
    audience = _as_exported(generate_shop(example.customers, example.seed))
    with workspace.write():
        campaign = Campaign.create(workspace, name, audience, **DESIGN)
        prefer(campaign, expected=EXPECTED)
        with snapshot_of(campaign).locked() as now:
            now.save(None, example=example)
    return campaign


def _as_exported(shop: Shop) -> Audience:
    """With columns and best-selling products named as a manager would read them."""
    names = {"days_since_order": "Days since last purchase", "orders": FREQUENCY, "spend": SPEND}
    customers = shop.customers.rename(columns=names | {name: name.title() for name in ("age", "region", "joined")})
    customers[BASKET] = shop.baskets.round(2)
    shelves = {aisle: names.split(", ") for aisle, names in BESTSELLERS.items()}
    best = {f"{aisle} {rank}": name for aisle, names in shelves.items() for rank, name in enumerate(names, 1)}
    purchases = shop.purchases.assign(product_id=shop.purchases["product_id"].cat.rename_categories(best))
    return Audience.from_frames(customers, "customer_id", purchases, "product_id")


def simulate_results(campaign: Campaign) -> None:
    """Record what everyone who is pending would do. The example has no other source of results."""
    now = snapshot_of(campaign)
    if (example := now.state.example) is None:
        raise InputError("Only the example's results can be simulated.")
    shop = generate_shop(example.customers, example.seed)
    one_offer = np.column_stack([shop.baseline, shop.baseline + shop.effect])
    chances = shop.two_offers() if example.offers == 2 else one_offer
    for round in (r for r in now.sends if r.pending):
        ids, arm = now.ids(round), now.arms(round)["arm"].to_numpy()
        rows = pd.Index(shop.customers["customer_id"]).get_indexer(ids)
        # A customer who is held out of several rounds has new luck in each.
        luck = stream(example.seed, Stream.EXAMPLE, round.number).random(len(rows))
        bought = luck < chances[rows, np.where(arm <= example.offers, arm, 0)]  # an offer that was added does nothing
        outcome = bought * (shop.baskets[rows].round(2) if now.design.kind == "money" else 1.0)
        results = pd.DataFrame({"customer_id": ids, "outcome": outcome})
        campaign.record(results[(rows >= 0) & np.isnan(now.values(round))], round=round.number)


def play_remaining_rounds(campaign: Campaign) -> None:
    simulate_results(campaign)
    rounds = campaign.status().rounds_left
    for done in range(rounds):
        with progress.stage(done / (rounds + 1), (done + 1) / (rounds + 1), f"Round {done + 1} of {rounds}"):
            campaign.commit()
            simulate_results(campaign)
    with progress.stage(rounds / (rounds + 1), 1):
        campaign.recommend()
        campaign.evaluate()


def prepare_demo(workspace: Workspace) -> None:
    """What a demo's visitor finds: a fresh example, a finished one and a benchmark, all ready in the cache."""
    create_example(workspace, "Example to play").inspect()
    finished = create_example(workspace, "Finished example")
    play_remaining_rounds(finished)
    finished.inspect(finished.settings.rounds)
    Benchmark(workspace, PRESETS[QUICK].grids).run()
