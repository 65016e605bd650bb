"""What a campaign's results show across all its offers, and what each offer earns. Nothing here refits a model."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from engine.design.declared import Design
from engine.evaluation.decision import threshold
from engine.evaluation.measure import MAIN, SIGNALS, kinds
from engine.evaluation.sample import NOTHING, Estimate, Sample

PENDING = 0.1  # the share of tested customers without a result above which the picture is incomplete
HOLDOUT = "Hold-out"
NAMED = 5  # customers with a limited value whom a check names
ESTIMATE = ["value", "low", "high"]
PROVISIONAL = (
    "No round has results for 90% of each group yet, and those that arrive first are seldom typical. Record the rest, "
    "or close the round."
)
NO_MARGIN = "There are costs but no margin to weigh them against. Enter the margin to see what pays."


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Effects are per customer, on the outcome's own scale. They hold for the audience if `representative`."""

    assessment: dict[str, Any]
    design: Design = field(default_factory=Design)
    rounds_left: int = 0  # not yet sent
    pending: int = 0  # tested customers still without a result
    leaks: dict[str, str] = field(default_factory=dict)  # features left out of the models, and why

    @property
    def representative(self) -> bool:
        """Whether the figures speak for the whole audience, rather than for the tested customers alone."""
        return self.assessment["representative"]

    @property
    def binary(self) -> bool:
        return self.design.kind == "yes/no"

    @property
    def revenue(self) -> bool:
        """Whether the outcome is money, rather than yes/no or a count."""
        return self.design.kind == "money"

    @property
    def results(self) -> int:
        return int(self.assessment["arms"]["customers"].sum())

    @property
    def customers(self) -> int:
        """How many customers the figures speak for."""
        return self.assessment["customers"] if self.representative else len(np.unique(self.assessment["rows"]["row"]))

    @property
    def finished(self) -> bool:
        """Whether the plan has no round left, or the audience nobody left to test."""
        return self.rounds_left == 0 or self.assessment["untested"] <= self.pending

    @property
    def incomplete(self) -> bool:
        """Whether so many results are pending that it is too early to decide."""
        return self.assessment["provisional"] or self.pending > PENDING * (self.pending + self.results)

    @property
    def threshold(self) -> float:
        """Standard errors needed for a claim at this look."""
        last_look = self.finished and not self.incomplete
        return threshold(self.design.settings.rounds, last_look, len(self.design.offers))

    @cached_property
    def samples(self) -> list[Sample]:
        """For each offer, the same tested customers."""
        samples = (Sample(**offer["sample"]) for offer in self.assessment["offers"])
        return [replace(sample, rows=sample.rows | self.assessment["rows"]) for sample in samples]

    @cached_property
    def effects(self) -> list[Estimate]:
        return [sample.mean(sample["effect"]) for sample in self.samples]

    @property
    def arms(self) -> pd.DataFrame:
        """Raw counts by `arm`, the hold-out first: `customers`, `responders`, `rate`, the outcome's `total`, `mean`."""
        counts = self.assessment["arms"]
        rates = {"rate": counts["responders"] / counts["customers"], "mean": counts["total"] / counts["customers"]}
        return counts.assign(arm=[HOLDOUT, *self._names], **rates)[["arm", *counts, *rates]]

    @cached_property
    def lifts(self) -> pd.DataFrame:
        """By `offer`: value, low and high of its effect, the `baseline` without it, and the effect as a share of that
        (`relative`, `relative_low`, `relative_high`, by the delta method)."""
        lines = []
        for name, sample, effect in zip(self._names, self.samples, self.effects, strict=True):
            without = sample["offered"] - sample["effect"]
            baseline, relative = sample.mean(without), Estimate()
            if baseline.sign() > 0:
                share = effect.value / baseline.value
                linear = sample["effect"] - share * (without - baseline.value)
                relative = sample.mean(linear) * (1 / baseline.value)
            lines.append((name, *vars(effect).values(), baseline.value, *vars(relative).values()))
        relatives = ["relative", "relative_low", "relative_high"]
        return pd.DataFrame(lines, columns=["offer", *ESTIMATE, "baseline", *relatives])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """For each pair, value, low and high of `offer`'s effect less `other`'s, and the `better` one if it is clear.

        The shared hold-out cancels, and all the ranges hold together 95% of the time.
        """
        pairs, lines = list(combinations(range(len(self.samples)), 2)), []
        effects, one = np.array([sample["effect"] for sample in self.samples]), np.eye(len(self.samples))
        for first, second in pairs:
            gap = self.contrast(effects, (one[first] - one[second])[:, None]).widened(len(pairs))
            names = self._names[first], self._names[second]
            better = {1: names[0], -1: names[1]}.get(gap.sign() * self.design.money().sign)
            lines.append((*names, *vars(gap).values(), better))
        return pd.DataFrame(lines, columns=["offer", "other", *ESTIMATE, "better"])

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """By further `outcome` and `offer`: value, low and high of the effect, and the mean if `offered`."""
        offers = zip(self._names, self.assessment["offers"], strict=True)
        lines = [(name, offer, *figures) for offer, own in offers for name, figures in own["others"].items()]
        return pd.DataFrame(lines, columns=["outcome", "offer", *ESTIMATE, "offered"])

    @cached_property
    def guardrails(self) -> pd.DataFrame:
        """The same for guardrails, with each one's `kind`, its `cost`, and whether the offer clearly `worsened` it."""
        rails = {rail.name: rail for rail in self.design.watched}
        found = self.outcomes[self.outcomes["outcome"].isin(rails)].reset_index(drop=True)
        own = [rails[name] for name in found["outcome"]]
        moved = [Estimate.of(line).widened(len(found)).sign() for _, line in found.iterrows()]
        worsened = np.array([way == -rail.sign for way, rail in zip(moved, own, strict=True)], bool)
        return found.assign(kind=[rail.kind for rail in own], cost=[rail.cost for rail in own], worsened=worsened)

    @property
    def limited(self) -> pd.DataFrame:
        """Huge results that count for less: `customer_id`, the value `recorded`, the value `counted`, the `outcome`."""
        main, found = self.design.outcome.name if self.design.outcome else "outcome", self.assessment["limited"]
        return pd.concat([huge.assign(outcome=name or main) for name, huge in found.items()], ignore_index=True)

    @cached_property
    def checks(self) -> pd.DataFrame:
        """`check`, `status` (ok, warning or failed) and `text`."""
        lines = [self._results_check(), self._scope_check(), *self._guardrail_checks()]
        limited = {name: huge for name, huge in self.assessment["limited"].items() if len(huge)}
        lines += [("Huge results", "warning", self._limit_text(name, huge)) for name, huge in limited.items()]
        lines += [("Column left out", "warning", f"'{name}': {why}") for name, why in self.leaks.items()]
        design = self.assessment["checks"]
        return pd.concat([design, pd.DataFrame(lines, columns=design.columns)], ignore_index=True)

    @property
    def obstacle(self) -> str | None:
        """Why no profit can be trusted, if none can."""
        if self.assessment["provisional"]:
            return PROVISIONAL
        checks = self.assessment["checks"]
        failed = checks.loc[checks["status"] == "failed", "text"]
        return failed.iloc[0] if len(failed) else NO_MARGIN if self.design.needs_margin else None

    def charge(self, place: int) -> np.ndarray:
        """Each row's reading of what the offer's effects on guardrails cost."""
        charges = self.assessment["offers"][place]["charges"]
        costly = [rail for rail in self.design.watched if rail.cost and rail.name in charges]
        return sum((-r.sign * r.cost * charges[r.name]["effect"] for r in costly), np.zeros(len(self.samples[place])))

    @cached_property
    def mean_charges(self) -> list[float]:
        weight = self.assessment["rows"]["weight"]
        return [float(weight @ self.charge(place) / max(weight.sum(), 1)) for place in range(len(self.samples))]

    def earnings(self, place: int) -> np.ndarray:
        """Each row's reading of what sending the offer to such a customer earns."""
        return self.design.money(place).profit(*(self.samples[place][name] for name in SIGNALS)) - self.charge(place)

    def most_profitable(self, among: np.ndarray | float = 1.0) -> int:
        """The place of the offer that earned most from the tested customers, or from those who are marked."""
        weight = self.assessment["rows"]["weight"] * among
        earned = [weight @ self.earnings(k) if s["inverse"].any() else -np.inf for k, s in enumerate(self.samples)]
        return int(np.argmax(earned))

    def scale(self, place: int) -> float:
        """How far `earnings` move for one unit of the main outcome's noise."""
        charges, noise = self.assessment["offers"][place]["charges"], self.samples[place].residual_variance
        added = sum(r.cost**2 * charges[r.name]["variance"] for r in self.design.watched if r.name in charges)
        return float(np.sqrt(self.design.money(place).margin ** 2 + (added / noise if noise > 0 else 0)))

    def expected(self, place: int, forecasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The profit and the spend of sending the offer to each customer, from its three forecasts."""
        money = self.design.money(place)
        return money.profit(*forecasts) - self.mean_charges[place], money.spending(*forecasts[1:])

    def mixed(self, parts: np.ndarray, **rows: np.ndarray) -> Sample:
        """The sample for a sum over offers, in which each row's reading for each offer counts `parts` times."""
        used = [sample for sample, part in zip(self.samples, parts, strict=True) if part.any()] or self.samples
        inverse = sum(part * sample["inverse"] for sample, part in zip(self.samples, parts, strict=True))
        noise = ("residual_variance", "kurtosis", "design_effect", "instability")
        typical: dict[str, Any] = {name: np.mean([getattr(sample, name) for sample in used]) for name in noise}
        if not all(sample["inverse"].any() for sample in used):  # an offer that was never compared with the hold-out
            typical["residual_variance"] = np.nan
        inverse = np.where(abs(inverse) > 1e-9, inverse, 0)
        return replace(used[0], rows=used[0].rows | rows | {"inverse": inverse}, **typical)

    def contrast(self, signals: np.ndarray, parts: np.ndarray, scale: float = 1.0) -> Estimate:
        """The mean over the audience of such a sum of `signals`, which are offers x rows."""
        if not parts.any():
            return NOTHING
        return replace(self.mixed(parts), instability=0).mean((parts * signals).sum(0), scale=scale)

    @property
    def _names(self) -> list[str]:
        return [offer.name for offer in self.design.offers]

    def _unit(self, kind: str | None) -> str:
        return f" {self.design.currency}" if kind == "money" and self.design.currency else ""

    def _in_words(self, effect: Estimate, kind: str | None) -> str:
        per, whom = (100, "in every 100 customers") if kind == "yes/no" else (1, "a customer")
        value, low, high = (f"{per * part:+,.2f}".replace("-", "−") for part in vars(effect).values())
        return f"{value}{self._unit(kind)} {whom} ({low} to {high})"

    def _results_check(self) -> tuple[str, str, str]:
        text = f"{self.pending:,} tested customers have no result yet. They are left out, never counted as zero."
        if self.incomplete:
            text += " If results arrive sooner for buyers, the figures are off until the rest are in."
        return "Results in", "warning" if self.incomplete else "ok", text if self.pending else "No result is pending."

    def _scope_check(self) -> tuple[str, str, str]:
        if self.representative:
            return "Speaks for everyone", "ok", "The tested customers stand for the audience, whatever the model chose."
        text = "The figures speak for the tested customers only: too few were drawn at random from the audience."
        return "Speaks for everyone", "warning", text

    def _guardrail_checks(self) -> list[tuple[str, str, str]]:
        texts = []
        for line in self.guardrails[self.guardrails["worsened"]].to_dict("records"):
            offer = "The offer" if len(self.samples) == 1 else f"'{line['offer']}'"
            size = self._in_words(Estimate(*(line[name] for name in ESTIMATE)), line["kind"])
            charged = (
                "Its cost is taken off the profit." if line["cost"] else "It has no cost, so the profit ignores it."
            )
            texts.append(f"{offer} clearly worsens '{line['outcome']}': {size}. {charged}")
        for rail in self.design.guardrails:
            if rail.cost and not all(rail.name in offer["charges"] for offer in self.assessment["offers"]):
                texts.append(f"'{rail.name}' has too few results to be measured, so its cost is not in the profit.")
        return [("Guardrail", "warning", text) for text in texts]

    def _limit_text(self, outcome: str, huge: pd.DataFrame) -> str:
        unit = self._unit(kind := kinds(self.design).get(outcome))
        named = [f"'{name}' ({value:,.0f}{unit})" for name, value, _ in huge.head(NAMED).itertuples(index=False)]
        named += [f"{len(huge) - NAMED:,} more"] * (len(huge) > NAMED)
        lifts = [
            self._in_words(Estimate(*own["unlimited"][outcome]), kind) + f" for '{name}'" * (len(self.samples) > 1)
            for name, own in zip(self._names, self.assessment["offers"], strict=True)
            if np.isfinite(own["unlimited"].get(outcome, np.nan)).all()
        ]
        what = "result" if outcome == MAIN else f"'{outcome}'"
        return (
            f"Far larger than anyone else's {what}: {', '.join(named)}. So that one customer does not decide the "
            f"campaign, such a value counts as {abs(huge['counted']).max():,.2f}{unit}, the largest of the others."
        ) + f" Counted in full, the lift would be {'; '.join(lifts)}." * bool(lifts)
