"""What `fit_model` and `fit_offers` do for every model."""

import numpy as np
import pytest

from engine.data.audience import Audience
from engine.models import MODELS, Model, fit_model, fit_offers
from engine.models.base import Fit, Labels
from engine.models.scores import score

SEEN = []


def arm_means(audience, labels, seed):
    SEEN.append(labels)
    without, offered = labels.outcome[~labels.treated].mean(), labels.outcome[labels.treated].mean()
    return Fit(
        lambda rows: (np.full(len(rows), without), np.full(len(rows), offered - without)),
        lambda rows: (np.zeros((len(rows), 3)), np.tile([1.0, 2, 3], (len(rows), 1))),
    )


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(MODELS, "means", Model(f"{__name__}:arm_means", "Means", draws=True))


def labelled(outcome, arm, chances):
    rows = np.arange(len(arm))
    labels = Labels(rows, arm > 0, chances.sum(1), outcome, 0 * rows, arm, chances)
    return Audience.from_arrays(np.zeros((len(rows), 1))), labels


@pytest.mark.parametrize(("nothing", "bought"), [(0, 1), (0, 55), (-4, 2.5)])
def test_the_fallback_gives_the_share_who_buy_with_the_offer(nothing, bought):
    arm = np.arange(200) % 2
    outcome = np.where(np.arange(200) < np.where(arm, 60, 20), bought, nothing).astype(float)
    scores = score(fit_model("means", *labelled(outcome, arm, np.full((200, 1), 0.5)), 0), 200, 0)
    assert scores.buyers == pytest.approx(0.3)


def test_draws_that_are_not_calibrated_serve_strategies_but_give_no_interval():
    scores = score(fit_model("means", *labelled(np.arange(8.0), np.arange(8) % 2, np.full((8, 1), 0.5)), 0), 8, 0)
    assert np.isnan([scores.low, scores.high]).all() and not scores.calibrated
    assert (scores.spread > 0).all() and scores.draws.shape == (8, 3)


def test_a_large_hold_out_is_sampled_and_the_chances_stay_true():
    rng = np.random.default_rng(0)
    chances = np.outer(rng.choice([0.002, 0.02], 100_000), [1, 1])
    arm = (rng.random((100_000, 1)) < chances.cumsum(1)).sum(1)
    SEEN.clear()
    assert len(fit_offers("means", *labelled(rng.random(100_000), arm, chances), 0)) == 2
    for offer, seen in enumerate(SEEN, 1):
        assert seen.treated.sum() == np.sum(arm == offer) and (~seen.treated).sum() == pytest.approx(10_000, rel=0.05)
        for chance in np.unique(seen.probability):
            assert seen.treated[seen.probability == chance].mean() == pytest.approx(chance, rel=0.25)
