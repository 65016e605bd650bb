"""Markets made from public data: resampled trials, and a grocer's real spend with a planted effect."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from engine.benchmark.money.market import CUSTOMERS, Market
from engine.benchmark.money.shops import RFM
from engine.data.audience import Audience
from engine.data.history import DISCOUNTED, RECENCY, order_features
from engine.design.offers import Offer
from engine.design.streams import Stream, stream

DEPARTMENT = "NUTRITION"  # one household in fifteen buys from it in a week
WEEK, HISTORY, PERIODS = np.timedelta64(7, "D"), 8, 4  # weeks of orders before the first cut-off, and after the last


def hillstrom(folder: Path, offer: str, outcome: str = "visit", customers: int = CUSTOMERS) -> Market:
    """One e-mail against none, on visits or on spend."""
    table = pd.read_csv(folder / "hillstrom.csv", dtype=dict.fromkeys(["zip_code", "channel"], "category"))
    table = table[table["segment"].isin([offer, "No E-Mail"])]
    features = table[["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]]
    market = _resampled(features, table["segment"] == offer, table[outcome] > 0, customers)
    if outcome == "visit":
        return market.priced(4, Offer("E-mail"))
    spend = table["spend"][table["spend"] > 0]
    basket, skew = np.full(market.chance.shape, spend.mean()), float(np.log(spend).std())
    return Market(market.audience, market.usual, market.chance, basket, skew).priced(0.4, Offer("E-mail"), cost=0.9)


def starbucks(folder: Path, customers: int = CUSTOMERS) -> Market:
    table = pd.read_csv(folder / "training.csv")
    market = _resampled(table.filter(like="V"), table["Promotion"] == "Yes", table["purchase"] > 0, customers)
    return market.priced(10, Offer("Promotion"), cost=1.1)


def grocery(folder: Path, customers: int = CUSTOMERS) -> Market:
    """A customer is one Complete Journey household at one week's start, with what it then really spent each week.

    A coupon adds a purchase for some of those who have bought lately or often use discounts.
    """
    orders, households = _department_orders(folder)
    start = orders["time"].min().to_datetime64().astype("M8[D]")
    week = ((orders["time"] - start) // WEEK).to_numpy()
    spend = np.zeros((households, week.max() + 1))
    np.add.at(spend, (orders["row"], week), orders["value"])
    weeks = np.arange(HISTORY, week.max() - PERIODS + 1)
    features = pd.concat([order_features(orders, np.full(households, start + cut * WEEK)) for cut in weeks])
    real = np.concatenate([spend[:, cut : cut + PERIODS] for cut in weeks])
    rows = stream(0, Stream.MARKET).permutation(len(real))[:customers]
    features, real = features.iloc[rows], real[rows]
    recency, discounted = (features[name].to_numpy() for name in (RECENCY, DISCOUNTED))
    extra = 0.01 + 0.09 * expit((60 - np.nan_to_num(recency, nan=1000)) / 20) + 0.05 * discounted
    chance = np.column_stack([np.zeros(len(rows)), extra])
    market = Market(Audience.from_arrays(features), RFM, chance, np.full(chance.shape, 7.0), 0.8, real)
    return market.priced(0.3, Offer("Coupon"))


def _department_orders(folder: Path) -> tuple[pd.DataFrame, int]:
    lines, products = (pd.read_parquet(folder / f"{name}.parquet") for name in ("transactions", "products"))
    lines["row"], households = pd.factorize(lines["household_id"], sort=True)
    lines = lines[lines["product_id"].isin(products["product_id"][products["department"] == DEPARTMENT])]
    orders = lines.groupby("basket_id").agg(
        row=("row", "first"),
        time=("transaction_timestamp", "first"),
        value=("sales_value", "sum"),
        discount=("retail_disc", "sum"),
        units=("quantity", "sum"),
    )
    return orders.reset_index(drop=True), len(households)


def _resampled(features: pd.DataFrame, treated: pd.Series, bought: pd.Series, customers: int) -> Market:
    """Chances are fitted to all of the rows: half by a logistic regression and half by trees, to favour neither."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    features = features.astype(dict.fromkeys(features.select_dtypes("number"), float))
    few = [name for name in features if features[name].nunique() <= 4]
    x = pd.get_dummies(features, columns=few, drop_first=True).to_numpy(float)
    x = (x - x.mean(0)) / x.std(0)

    def terms(arm: np.ndarray) -> np.ndarray:
        return np.column_stack([x, arm, x * arm[:, None]])

    trees = HistGradientBoostingClassifier(max_depth=4, max_iter=60, min_samples_leaf=500, early_stopping=False)
    models = [model.fit(terms(treated.to_numpy() - 0.5), bought) for model in (LogisticRegression(C=0.1), trees)]
    arms = [terms(np.full(len(x), arm)) for arm in (-0.5, 0.5)]
    chance = np.mean([[model.predict_proba(arm)[:, 1] for arm in arms] for model in models], axis=0).T
    rows = stream(0, Stream.MARKET).integers(len(x), size=customers)
    return Market(Audience.from_arrays(features.iloc[rows]), list(features), chance[rows])
