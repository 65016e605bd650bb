"""Campaigns with a known truth, run through the live round function, weights and evaluation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from engine.acquisition.audit import tickets
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.data.audience import Audience
from engine.design.declared import Design, Holdout
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.design.settings import Settings
from engine.evaluation.assess import assess
from engine.evaluation.forecasts import forecast_for
from engine.evaluation.outliers import limited
from engine.evaluation.recommendation import Recommendation
from engine.evaluation.sample import Z95
from engine.evaluation.trial import Trial
from engine.evaluation.weights import Draw, sample_weights
from engine.models import fit_offers
from engine.models.base import Fit, Labels
from engine.models.scores import Scores, score
from engine.store.ledger import chance_columns

Fitter = Callable[[Audience, Labels, int], list[Fit]]
HUGE_ORDER = 25_000


@dataclass(frozen=True)
class Setting:
    base: float = 0.2  # chance of buying without the offer
    lift: float = 0.06
    varying: float = 0.0  # how far the lift differs between customers, as a standard deviation
    offers: int = 1  # each suits other customers
    revenue: bool = False  # buyers spend a log-normal amount
    huge: bool = False  # one tested customer places an order of `HUGE_ORDER`, whichever arm they are in
    drift: tuple[float, ...] = (1, 1, 1, 1)  # the base rate's multiple in each round
    past: int = 0  # customers in a past campaign that gave 85% the offer
    holdout: Holdout = "paired"
    kept: float = 1.0  # the share of a hold-out of everyone that becomes labels
    budget: int = 800
    customers: int = 3000
    strategy: str = "optimal"
    every_round: bool = False  # look after each round, and not only after the last
    share: float = 1.0  # of the campaigns asked for


class World:
    def __init__(self, setting: Setting, seed: int) -> None:
        self.setting, self.rng = setting, np.random.default_rng([seed, 99])
        x = self.rng.normal(size=(setting.customers, 4))
        self.audience = Audience.from_arrays(x)
        # Part of each customer's habit is in no column, so that their results in different rounds go together.
        habit = 0.8 * x[:, 0] - 0.4 * x[:, 1] + self.rng.normal(size=len(x)) * (setting.holdout == "everyone")
        self.base = setting.base * 2 * special.expit(habit)
        slopes, steps = (x.T.take(np.arange(setting.offers) + shift, 0, mode="wrap") for shift in (1, 2))
        taste = 1.3 * np.tanh(slopes) + 1.1 * ((steps > 0) - 0.5)
        self.lift = np.maximum(setting.lift + setting.varying * taste, -self.base * min(setting.drift))
        self.basket = 40 * np.exp(0.4 * x[:, 0]) if setting.revenue else np.ones(len(x))
        self.effect = self.lift * self.basket  # offers x customers
        self.design = Design(
            tuple(Offer(f"Offer {k + 1}") for k in range(setting.offers)),
            Outcome("outcome", "money" if setting.revenue else "yes/no", better="higher"),
            holdout=setting.holdout,
            margin=1.0,
            settings=Settings(rounds=len(setting.drift)),
        )

    def priced(self, cost: float, cap: float | None = None, voucher: float = 0.0) -> Design:
        offers = [Offer(offer.name, contact_cost=cost, voucher=voucher) for offer in self.design.offers]
        return self.design.changed(offers=offers, cap=cap)

    def test(self, rows: np.ndarray, arm: np.ndarray, number: int) -> np.ndarray:
        chance = self.base[rows] * self.setting.drift[max(0, number - 1)] + (arm > 0) * self.lift[arm - 1, rows]
        amount = self.rng.lognormal(-0.5, 1, len(rows)) if self.setting.revenue else 1
        outcome = (self.rng.random(len(rows)) < chance) * self.basket[rows] * amount
        if self.setting.huge and number == 2:
            outcome[self.rng.integers(len(rows))] = HUGE_ORDER
        return outcome

    def truth(self, design: Design, rows: np.ndarray, arm: np.ndarray) -> tuple[float, float]:
        """The profit and the spend of giving these customers these offers."""
        buyers = self.base[rows] * np.mean(self.setting.drift) + self.lift[arm - 1, rows]
        spend = design.money().spending(buyers * self.basket[rows], buyers).sum()
        return float(self.effect[arm - 1, rows].sum() - spend), float(spend)

    def plain_width(self, offered: int) -> float:
        """The width of the interval from an A/B test that sends the first offer to as many random customers."""
        rounds, variance = len(self.setting.drift), 0.0
        for arm in (0, 1):
            chance = np.outer(self.setting.drift, self.base) + arm * self.lift[0]
            square = chance * self.basket**2 * (np.e if self.setting.revenue else 1)
            variance += (square.mean(1) - (chance * self.basket).mean(1) ** 2).sum() / rounds / offered
        return float(2 * Z95 * np.sqrt(variance))


class Look(NamedTuple):
    assessment: dict[str, Any]
    scores: list[Scores]
    rounds_left: int

    def recommend(self, design: Design, rows: np.ndarray) -> Recommendation:
        forecast = forecast_for(self.assessment, self.scores, rows, np.random.default_rng(0))
        return Recommendation(self.assessment, design, self.rounds_left, forecast=forecast, ids=pd.Index)


def looks(world: World, seed: int, fitter: Fitter) -> Iterator[Look]:
    """Run a campaign. Gives what is known after each round, or after the last."""
    setting, audience, rounds = world.setting, world.audience, len(world.setting.drift)
    everyone, clusters, fits = np.ones(len(audience), bool), find_clusters(audience, seed), {}

    def fit(labels: Labels) -> list[Fit]:  # the forward test meets the rounds' own models again
        key = np.sort(labels.rows).tobytes()
        if key not in fits:
            fits[key] = fitter(audience, labels, seed)
        return fits[key]

    ledger, scores, draws, free = pd.DataFrame(), list[Scores](), [], everyone.copy()
    for number in range(0 if setting.past else 1, rounds + 1):
        if number == 0:
            rows, treated = world.rng.permutation(len(audience))[: setting.past], world.rng.random(setting.past) < 0.85
            batch = pd.DataFrame({"row": rows, "arm": 1 * treated, "p1": 0.85, "audit": False, "drawn": np.nan})
        else:
            labelled, size = ledger["row"].to_numpy() if len(ledger) else np.empty(0, int), setting.budget // rounds
            pool = Pool(
                audience, clusters, next(iter(scores), None), np.flatnonzero(free), labelled, labelled[:0],
                design=world.priced(abs(world.effect.mean())), offers=tuple(scores),
            )  # fmt: skip
            batch = plan_round(pool, setting.strategy, size, seed, number, None, size * (rounds - number + 1))
            free[batch["row"][(batch["arm"] > 0) | (setting.holdout == "paired")]] = False
        batch, draw = _thinned(world, batch, number)
        outcome = world.test(batch["row"].to_numpy(), batch["arm"].to_numpy(), number)
        ledger, draws = pd.concat([ledger, batch.assign(outcome=outcome, round=number)]), [*draws, draw]
        labels, looking = _labels(ledger, setting.offers), number == rounds or (setting.every_round and number > 0)
        if looking or setting.strategy != "random":
            scores = [score(one, len(audience), seed) for one in fit(limited(labels))]
        if looking:
            weights = sample_weights(draws, everyone, tickets(len(audience), seed))
            trial = Trial(audience, everyone, labels, np.concatenate(weights.by_round), weights.representative)
            yield Look(assess(trial, scores, fit, world.design, seed, explain=False), scores, rounds - number)


def _thinned(world: World, batch: pd.DataFrame, number: int) -> tuple[pd.DataFrame, Draw]:
    """A round's labels, with chances within what is left of its hold-out, and how they were drawn."""
    setting, columns = world.setting, chance_columns(world.setting.offers)
    batch = batch[(batch["arm"] > 0) | (world.rng.random(len(batch)) < setting.kept)]
    chance, drawn = batch[columns].to_numpy().sum(1), batch["drawn"].to_numpy()
    kept, everyone = chance + (1 - chance) * setting.kept, np.ones(setting.customers, bool)
    rows, arm, audit = (batch[name].to_numpy() for name in ("row", "arm", "audit"))
    used = chance if setting.holdout == "everyone" else drawn
    draw = Draw("test" if number else "past", everyone, not number, rows, arm > 0, rows >= 0, audit, drawn * kept, used)
    return batch.assign(**{name: batch[name] / kept for name in columns}), draw


def _labels(ledger: pd.DataFrame, offers: int) -> Labels:
    rows, arm, outcome, number = (ledger[name].to_numpy() for name in ("row", "arm", "outcome", "round"))
    chances = ledger[chance_columns(offers)].to_numpy()
    return Labels(rows, arm > 0, chances.sum(1), outcome, number, arm, chances)


def default_model(audience: Audience, labels: Labels, seed: int = 0) -> list[Fit]:
    return fit_offers("bayes", audience, labels, seed)


def ridge(audience: Audience, labels: Labels, seed: int = 0) -> list[Fit]:
    """A stand-in that fits in a millisecond. It has no draws, so it goes with the random strategy."""
    x = np.column_stack([np.ones(len(audience)), audience.x])

    def one(own: Labels) -> Fit:
        seen, penalty = x[own.rows], np.tile(np.r_[0.01, np.full(x.shape[1] - 1, 10)], 2)
        design = np.hstack([seen, seen * (own.treated[:, None] - 0.5)])
        level, effect = np.split(np.linalg.solve(design.T @ design + np.diag(penalty), design.T @ own.outcome), 2)
        return Fit(lambda rows: (x[rows] @ (level - effect / 2), x[rows] @ effect))

    return [one(labels.against(offer)) for offer in range(labels.offers)]
