"""A campaign's findings as one printable HTML file, with no script, no outside request and no customer id."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from jinja2 import Template

from dashboard.charts.evaluation import qini_curve, uplift_curve
from dashboard.charts.profit import profit_curve
from dashboard.charts.svg import svg
from dashboard.wording import accounts, answers, course
from dashboard.wording.terms import Terms, round_name
from engine.campaign import Campaign, RollOut, Status
from engine.evaluation.recommendation import Recommendation
from engine.evaluation.result import Evaluation


@dataclass(frozen=True)
class Report:
    """It holds all that it needs, so a page can still give what it showed after the campaign has changed."""

    now: Status
    best: Recommendation
    evaluation: Evaluation
    rollouts: list[RollOut]

    @classmethod
    def of(cls, campaign: Campaign) -> "Report":
        now = campaign.status()
        return cls(
            now,
            campaign.recommend(),
            campaign.evaluate(),
            [campaign.roll_out_result(r.number) for r in now.rollouts],
        )

    @property
    def evaluations(self) -> list[Evaluation]:
        return [replace(self.evaluation, named=offer.name) for offer in self.evaluation.design.offers]

    def html(self) -> str:
        now, best, terms = self.now, self.best, Terms(self.now.design)
        source = Path(__file__).with_name("report.html").read_text("utf-8")
        has_curve = best.candidates and best.curve["value"].count() > 1 and not best.obstacle
        return Template(source, autoescape=True, trim_blocks=True).render(
            now=now,
            best=best,
            terms=terms,
            today=f"{date.today():%-d %B %Y}",
            course=course,
            accounts=accounts,
            answers=answers,
            anonymous=self._anonymous,
            profit=svg(profit_curve(best, terms)) if has_curve else None,
            rollouts=[(round_name(now, one.round.number), *course.roll_out(now.design, one)) for one in self.rollouts],
            offers=[
                (one, svg(uplift_curve(one.curve, terms)), svg(qini_curve(one.qini, terms)))
                for one in self.evaluations
                if one.effect.known
            ],
        )

    def _anonymous(self, text: str) -> str:
        """The check on huge results names their customers, as the pages may and a report that is passed on may not."""
        for customer in self.best.limited["customer_id"]:
            text = text.replace(f"'{customer}' (", "a customer (")
        return text


def render(campaign: Campaign) -> str:
    return Report.of(campaign).html()
