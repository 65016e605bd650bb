"""Weighted totals are right on average, however hard later rounds lean on earlier outcomes."""

import numpy as np
import pytest

from engine.evaluation.weights import Draw, sample_weights

COUNT = 60
VALUE = np.linspace(0, 1, COUNT) ** 2
EVERYONE = np.ones(COUNT, bool)


def lottery(rows, treated, inclusion, used, reach=EVERYONE):
    return Draw(
        "test", reach, False, rows, treated, np.ones(len(rows), bool), np.zeros(len(rows), bool), inclusion, used
    )


def leaning(left, seen):
    """High values are favoured, or low ones, depending on what has been seen."""
    lean = VALUE[left] if len(seen) and VALUE[seen].mean() > 0.3 else 1 - VALUE[left]
    return 0.1 + 0.5 * lean


def paired(rng, reaches):
    draws, seen = [], np.zeros(0, int)
    for reach in reaches:
        left = np.setdiff1d(np.flatnonzero(reach), seen)
        chance = leaning(left, seen)
        drawn = rng.random(len(left)) < chance
        draws.append(lottery(left[drawn], rng.random(drawn.sum()) < 0.5, chance[drawn], chance[drawn], reach))
        seen = np.r_[seen, left[drawn]]
    return draws


@pytest.fixture
def even_sizes(monkeypatch):
    """Real rounds have fixed sizes. These have not, which alone would bias so small a total."""
    monkeypatch.setattr("engine.evaluation.weights._size", lambda treated: 1.0)


@pytest.mark.parametrize(
    "reaches", [[EVERYONE] * 3, [np.arange(COUNT) < 30, EVERYONE, EVERYONE]], ids=["same", "newcomers"]
)
def test_paired_rounds(reaches, even_sizes):
    rng, totals = np.random.default_rng(0), []
    for _ in range(1500):
        draws = paired(rng, reaches)
        weights = sample_weights(draws, EVERYONE, VALUE).by_round
        totals.append(sum(weight @ VALUE[draw.rows] for weight, draw in zip(weights, draws, strict=True)))
    assert np.mean(totals) == pytest.approx(VALUE.sum(), rel=0.015)


def test_a_thinned_hold_out_of_everyone(even_sizes):
    rng, totals = np.random.default_rng(0), []
    for _ in range(1500):
        draws, offered = [], np.zeros(0, int)
        for _ in range(3):
            left = np.setdiff1d(np.arange(COUNT), offered)
            chance = leaning(left, offered)
            treated = rng.random(len(left)) < chance
            kept = treated | (rng.random(len(left)) < 0.5)
            draws.append(lottery(left[kept], treated[kept], (chance + (1 - chance) / 2)[kept], chance[kept]))
            offered = np.r_[offered, left[treated]]
        weights = sample_weights(draws, EVERYONE, VALUE).by_round
        totals.append(sum(weight @ VALUE[draw.rows] for weight, draw in zip(weights, draws, strict=True)))
    assert np.mean(totals) == pytest.approx(VALUE.sum(), rel=0.015)


def test_results_that_reach_too_few_stand_for_themselves():
    rows = np.arange(20)
    draw = lottery(rows, rows % 2 == 0, np.full(20, 0.5), np.full(20, 0.5), np.arange(COUNT) < 40)
    weights = sample_weights([draw], EVERYONE, VALUE)
    assert not weights.representative and (weights.by_round[0] == 1).all()
    assert sample_weights([draw], np.arange(COUNT) < 42, VALUE).by_round[0].sum() == pytest.approx(40)
