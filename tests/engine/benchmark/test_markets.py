from importlib.util import find_spec

import numpy as np
import pytest

from engine.benchmark.money import markets, peers
from engine.benchmark.money.ab_test import ab_test, revealed
from engine.benchmark.money.market import Market
from engine.data.audience import Audience
from engine.design.offers import Offer
from engine.errors import InputError


def two_kinds(count=3000):
    """The offer adds 50 points for half of the customers and nothing for the others."""
    x = np.random.default_rng(0).normal(size=(count, 2))
    chance = np.column_stack([np.full(count, 0.2), 0.2 + 0.5 * (x[:, 0] > 0)])
    return Market(Audience.from_arrays(x), ["x1", "x2"], chance).priced(10, Offer("Voucher", voucher=2))


@pytest.mark.parametrize("name", [name for name, recipe in markets.MARKETS.items() if recipe.files is None])
def test_a_market_s_true_profit_is_what_its_customers_do(name):
    market, rng = markets.load(name, 4000), np.random.default_rng(0)
    rows, offer = np.tile(np.arange(4000), 50), market.design.offers[0]
    without, offered = (market.outcomes(rows, np.full(len(rows), arm), rng) for arm in (0, 1))
    costs = offer.contact_cost + offer.discount * offered + offer.voucher * (offered > 0)
    earned = market.design.margin * (offered - without) - costs
    assert earned.mean() == pytest.approx(market.profit[:, 1].mean(), abs=3.5 * earned.std() / len(rows) ** 0.5)
    if markets.MARKETS[name].pays:
        assert market.share(market.profit.argmax(1)) == 1 and abs(market.share(np.ones(4000, int))) < 0.7
    else:
        assert market.share(np.zeros(4000, int)) == 0 and market.share(np.ones(4000, int)) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("peer", "library"), [("ridge", "sklearn"), ("boosting", "sklearn"), ("forest", "econml"), ("bcf", "stochtree")]
)
def test_peers_find_a_plain_segment(peer, library):
    if find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    assert ab_test(two_kinds(), peer, 400, 0)["share"] > 0.8


def test_the_plain_decision_earns_nothing_at_the_break_even_and_the_features_reveal_all():
    market = two_kinds()
    plain = ab_test(market, "plain", 1000, 0)
    assert abs(plain["share"]) < 0.05 and revealed(market)["share"] > 0.98
    assert plain["width"] == pytest.approx(3.92 * np.sqrt((0.2 * 0.8 + 0.45 * 0.55) / 1000), rel=0.05)


def test_a_missing_library_or_file_is_named(monkeypatch):
    monkeypatch.setattr(peers, "find_spec", lambda name: None)
    monkeypatch.delenv("LIFTPLAN_DATA", raising=False)
    with pytest.raises(InputError, match=r"needs stochtree.*liftplan\[peers\]"):
        ab_test(two_kinds(), "bcf", 100, 0)
    with pytest.raises(InputError, match="transactions.parquet"):
        markets.load("grocery")
