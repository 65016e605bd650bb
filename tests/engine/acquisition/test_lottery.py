from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.acquisition import STRATEGIES
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.lottery import draw, draw_arms, scaled_chances
from engine.acquisition.rounds import plan_round
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import Offer
from engine.errors import InputError
from engine.models.base import Fit
from engine.models.scores import score

ROWS = np.arange(400)
AUDIENCE = Audience.from_arrays(np.random.default_rng(0).normal(size=(len(ROWS), 3)))
CLUSTERS = find_clusters(AUDIENCE, 0, count=5)


def scores_of(seed):
    effect = AUDIENCE.x @ np.random.default_rng(seed).normal(0.3, 0.3, size=(3, 50))
    fit = Fit(lambda rows: (AUDIENCE.x[rows, 0], effect[rows].mean(1)), lambda rows: (0 * effect[rows], effect[rows]))
    return score(fit, len(ROWS), 0)


def pool_of(offers, holdout, scored=True, tested=40):
    design = Design(offers=tuple(Offer(f"Offer {k}") for k in range(offers)), holdout=holdout)
    each = tuple(map(scores_of, range(offers * scored)))
    first = each[0] if each else None
    return Pool(AUDIENCE, CLUSTERS, first, ROWS[tested:], ROWS[: tested * scored], ROWS[:0], design=design, offers=each)


@given(st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=40), st.floats(0, 1), st.integers(0, 99))
def test_a_draw_has_exactly_the_size_asked_for(merit, share, seed):
    size = round(share * len(merit))
    chance = scaled_chances(np.array(merit), size)
    assert chance.max() <= 1 and chance.sum() == pytest.approx(size)
    assert draw(chance, np.random.default_rng(seed)).sum() == size


def test_everyone_is_drawn_into_each_arm_with_their_chance():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(4), 7)
    arms = np.array([draw_arms(chances[:, 1:], rng) for _ in range(3000)])
    assert (arms[:, :, None] == np.arange(4)).mean(0) == pytest.approx(chances, abs=0.03)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("holdout", ["paired", "everyone"])
@pytest.mark.parametrize(("offers", "scored", "size"), [(1, False, 60), (1, True, 500), (3, True, 350), (8, True, 18)])
def test_every_strategy_fills_a_round_with_usable_chances(strategy, holdout, offers, scored, size):
    pool = pool_of(offers, holdout, scored)
    batch = plan_round(pool, strategy, size, 0)
    chances = batch[[f"p{k + 1}" for k in range(offers)]].to_numpy()
    assert batch["row"].is_unique and batch["row"].isin(pool.candidates).all()
    assert chances.min() > 0 and batch["probability"].max() < 1
    assert chances.sum(1) == pytest.approx(batch["probability"].to_numpy())
    assert set(batch["arm"]) == set(range(offers + 1)) and (batch["treated"] == (batch["arm"] > 0)).all()
    if holdout == "everyone":
        assert len(batch) == 360 and (batch["drawn"] == 1).all() and not batch["audit"].any()
        assert batch["treated"].sum() == min(size, 324) == round(chances.sum())
    else:
        assert len(batch) == min(size, 360)
        assert batch["drawn"].notna().all() == STRATEGIES[strategy].lottery == (not batch["audit"].any())


def test_a_picking_strategy_steers_a_round_among_everyone():
    pool = pool_of(1, "everyone")
    batch = plan_round(pool, "uncertainty", 40, 0, audit_share=0.5).set_index("row")
    picks = pool.candidates[np.argsort(-pool.scores.spread[pool.candidates])[:20]]
    assert (batch.loc[picks, "p1"] == 0.9).all() and batch.drop(picks)["p1"].max() < 0.1


def test_one_customer_cannot_be_their_own_hold_out():
    with pytest.raises(InputError, match="Too few customers"):
        plan_round(replace(pool_of(1, "everyone"), candidates=ROWS[-1:]), "optimal", 5, 0)
