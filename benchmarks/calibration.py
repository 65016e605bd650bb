"""Do the intervals, the test for a gain and the stopping rule keep their error rates? Simulated campaigns say.

python benchmarks/calibration.py [--campaigns 300] [--settings NAME ...] [--every-round] [--ridge] [--jobs 2]
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

from engine.acquisition.audit import audience_weights, tickets
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import AUDIT_SHARE, plan_round
from engine.data.audience import Audience
from engine.design.money import Money
from engine.evaluation.assess import assess
from engine.evaluation.metrics import part_in_top, rank_span
from engine.evaluation.result import Evaluation
from engine.evaluation.sample import Z95, Estimate
from engine.models import fit_model
from engine.models.base import Fit, Labels
from engine.models.scores import score

Fitter = Callable[[Audience, Labels, int], Fit]


@dataclass(frozen=True)
class Setting:
    base: float = 0.2  # chance of buying without the offer
    lift: float = 0.06
    varying: float = 0.0  # how far the lift differs between customers, as a standard deviation
    revenue: bool = False  # buyers spend a log-normal amount
    drift: tuple[float, ...] = (1, 1, 1, 1)  # the base rate's multiple in each round
    past: int = 0  # customers in a past campaign that gave 85% the offer
    budget: int = 800
    customers: int = 3000
    strategy: str = "optimal"
    share: float = 1.0  # of the campaigns asked for


SETTINGS = {
    "same effect": Setting(),
    "real gain": Setting(varying=0.12),
    "2% base rate": Setting(base=0.02, lift=0.01, budget=2000, customers=5000),
    "skewed revenue": Setting(varying=0.04, revenue=True),
    "unequal arms": Setting(past=600, budget=400),
    "shifting base rate": Setting(drift=(1.8, 0.4, 1.2, 0.6)),
    "umgnet": Setting(strategy="umgnet", share=1 / 3),
    "emcm": Setting(strategy="emcm", share=1 / 3),
}


class World:
    def __init__(self, setting: Setting, seed: int) -> None:
        self.setting, self.rng = setting, np.random.default_rng([seed, 99])
        x = self.rng.normal(size=(setting.customers, 4))
        self.audience = Audience.from_arrays(x)
        self.base = setting.base * 2 * special.expit(0.8 * x[:, 0] - 0.4 * x[:, 1])
        varying = setting.varying * (1.3 * np.tanh(x[:, 1]) + 1.1 * ((x[:, 2] > 0) - 0.5))
        self.lift = np.maximum(setting.lift + varying, -self.base * min(setting.drift))
        self.basket = 40 * np.exp(0.4 * x[:, 0]) if setting.revenue else np.ones(len(x))
        self.effect = self.lift * self.basket

    def test(self, rows: np.ndarray, treated: np.ndarray, number: int) -> np.ndarray:
        chance = self.base[rows] * self.setting.drift[max(0, number - 1)] + treated * self.lift[rows]
        amount = self.rng.lognormal(-0.5, 1, len(rows)) if self.setting.revenue else 1
        return (self.rng.random(len(rows)) < chance) * self.basket[rows] * amount

    def top(self, uplift: np.ndarray, share: float) -> float:
        return float(np.average(self.effect, weights=part_in_top(*rank_span(uplift), share))) if share else 0.0

    def plain_width(self) -> float:
        """The width of the interval from an A/B test of the same size, on random customers."""
        size = self.setting.budget + self.setting.past
        rows, treated = self.rng.choice(len(self.base), size, replace=False), np.arange(size) % 2 == 0
        outcome = np.concatenate([self.test(rows[k::4], treated[k::4], k + 1) for k in range(4)])
        treated = np.concatenate([treated[k::4] for k in range(4)])
        return 2 * Z95 * np.sqrt(sum(outcome[arm].var(ddof=1) / arm.sum() for arm in (treated, ~treated)))


def looks(world: World, seed: int, fitter: Fitter, every_round: bool) -> Iterator[tuple[Evaluation, np.ndarray]]:
    """Run a campaign with the live round function. Gives the evaluation and scores after each round, or the last."""
    setting, audience, rounds = world.setting, world.audience, len(world.setting.drift)
    clusters, fits = find_clusters(audience, seed), {}

    def fit(labels: Labels) -> Fit:  # the forward folds meet the rounds' own models again
        key = np.sort(labels.rows).tobytes()
        if key not in fits:
            fits[key] = fitter(audience, labels, seed)
        return fits[key]

    ledger, scores, cohort = pd.DataFrame(), None, np.zeros(len(audience), int)
    for number in range(0 if setting.past else 1, rounds + 1):
        tested = ledger["row"].to_numpy() if len(ledger) else np.empty(0, int)
        if number == 0:
            rows, treated = world.rng.permutation(len(audience))[: setting.past], world.rng.random(setting.past) < 0.85
            batch = pd.DataFrame({"row": rows, "treated": treated, "probability": 0.85, "audit": False})
        else:
            pool = Pool(audience, clusters, scores, np.delete(np.arange(len(audience)), tested), tested, tested[:0])
            size = setting.budget // rounds
            batch = plan_round(pool, setting.strategy, size, seed, number, AUDIT_SHARE, size * (rounds - number + 1))
        outcome = world.test(batch["row"].to_numpy(), batch["treated"].to_numpy(), number)
        ledger = pd.concat([ledger, batch.assign(outcome=outcome, round=number)])
        labels = Labels(*(ledger[name].to_numpy() for name in ("row", "treated", "probability", "outcome", "round")))
        scores = score(fit(labels), len(audience), seed)
        if number == rounds or (every_round and number):
            live, audit = labels.round > 0, ledger["audit"].to_numpy()
            drawn = audience_weights(tickets(len(audience), seed), cohort, labels.rows, audit, live) > 0
            weight = (drawn | ~live) * len(audience) / (drawn | ~live).sum()
            assessment = assess(audience, labels, weight, scores, fit, seed, explain=False)
            # Each contact costs what the average one brings in, so that picking a cut-off is at its most tempting.
            money = Money(contact_cost=world.effect.mean())
            yield Evaluation(assessment, money, rounds, rounds - number), scores.uplift


def campaign(setting: Setting, seed: int, fitter: Fitter, every_round: bool = False) -> dict[str, float]:
    world = World(setting, seed)
    seen = list(looks(world, seed, fitter, every_round))
    last, uplift = seen[-1]
    start, end = rank_span(uplift)
    cut = last.profit.share
    earned = (world.top(uplift, cut) - world.effect.mean()) * cut * len(uplift)
    line = {
        "effect covered": _covers(last.effect, world.effect.mean()),
        "top 20% covered": _covers(last.top(0.2), world.top(uplift, 0.2)),
        "gain covered": _covers(last.targeting_gain, float(np.mean((0.5 - (start + end) / 2) * world.effect))),
        "gain claimed": last.targeting_gain.low > 0,
        "profit covered": _covers(last.profit.best, earned),
        "peak error": (last.profit.curve["value"].max() - earned) / len(uplift),
        "quote error": (last.profit.best.value - earned) / len(uplift),
        "width": last.effect.high - last.effect.low,
        "plain width": world.plain_width(),
    }
    if every_round:
        free = [(replace(look, money=Money()), uplift) for look, uplift in seen]
        stop, uplift = next((look, uplift) for look, uplift in free if look.advice.stop)
        line |= {
            "claimed at any look": any(look.targeting_gain.low > 0 for look, _ in seen),
            "stopped early": stop.rounds_left > 0,
            "effect covered at stop": _covers(stop.effect, world.effect.mean()),
            "top 20% covered at stop": _covers(stop.top(0.2), world.top(uplift, 0.2)),
        }
    return line


def _covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low - 1e-9 <= truth <= estimate.high + 1e-9


def study(setting: Setting, seeds: range, fitter: Fitter, every_round: bool = False, jobs: int = 1) -> pd.Series:
    lines = Parallel(jobs)(delayed(campaign)(setting, seed, fitter, every_round) for seed in seeds)
    mean = pd.DataFrame(lines).astype(float).mean()
    mean["width against A/B"] = mean.pop("width") / mean.pop("plain width")
    return pd.concat([pd.Series({"campaigns": len(seeds)}), mean])


def default_model(audience: Audience, labels: Labels, seed: int) -> Fit:
    return fit_model("bayes", audience, labels, seed)


def ridge(audience: Audience, labels: Labels, seed: int = 0) -> Fit:
    """A stand-in that fits in a millisecond. It has no draws, so it goes with the random strategy."""
    x = np.column_stack([np.ones(len(audience)), audience.x])
    seen, penalty = x[labels.rows], np.tile(np.r_[0.01, np.full(x.shape[1] - 1, 10)], 2)
    design = np.hstack([seen, seen * (labels.treated[:, None] - 0.5)])
    level, effect = np.split(np.linalg.solve(design.T @ design + np.diag(penalty), design.T @ labels.outcome), 2)
    return Fit(lambda rows: (x[rows] @ (level - effect / 2), x[rows] @ effect))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=300)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--every-round", action="store_true", help="also look after each round, and stop by the rule")
    parser.add_argument("--ridge", action="store_true", help="a quick stand-in for the model, and random choices")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    for name in options.settings:
        setting, fitter = SETTINGS[name], default_model
        if options.ridge:
            if setting.strategy != Setting.strategy:
                continue
            setting, fitter = replace(setting, strategy="random"), ridge
        seeds = range(10_000, 10_000 + max(1, int(options.campaigns * setting.share)))
        result = study(setting, seeds, fitter, options.every_round, options.jobs)
        print(f"{name}\n{result.round(4).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
