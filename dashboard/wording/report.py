"""A campaign's findings as one printable HTML file, with no script, no outside request and no customer id."""

from datetime import date
from pathlib import Path

import pandas as pd
from jinja2 import Template

from dashboard.charts.evaluation import profit_curve, qini_curve, uplift_curve
from dashboard.charts.svg import svg
from dashboard.wording import answers, formats
from engine.acquisition import STRATEGIES
from engine.campaign import Campaign
from engine.evaluation.result import Evaluation
from engine.models import MODELS

KINDS = {"test": "Test round {}", "past": "Past campaign", "rollout": "Roll-out (round {})"}


def render(campaign: Campaign) -> str:
    evaluation, rounds = campaign.evaluate(), campaign.status().rounds
    noun, names = answers.noun(evaluation), (answers.profit_name(evaluation), answers.best_name(evaluation))
    template = Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True, trim_blocks=True)
    return template.render(
        name=campaign.name,
        today=f"{date.today():%-d %B %Y}",
        evaluation=evaluation,
        answers=answers,
        unit=answers.unit(evaluation),
        costs=_costs(evaluation),
        options=answers.options(campaign, evaluation),
        profit=svg(profit_curve(evaluation.recommended, *names)),
        uplift=svg(uplift_curve(evaluation.curve, noun)),
        qini=svg(qini_curve(evaluation.qini, noun)),
        rollouts=[answers.roll_out(campaign, evaluation, r.number) for r in rounds if r.kind == "rollout"],
        design=_design(campaign, evaluation),
        rounds=pd.DataFrame(
            [
                (KINDS[r.kind].format(r.number), *map(formats.count, (r.treated, r.size - r.treated, r.pending)))
                for r in rounds
            ],
            columns=["Round", "Offer", "Hold-out", "Pending"],
        ),
    )


def _costs(evaluation: Evaluation) -> str:
    money, number = evaluation.money, formats.number
    if not money.entered:
        return "No margin or costs were entered, so the offer is treated as free."
    write = formats.percent if evaluation.revenue else number
    per = {"revenue": "of revenue", "buyers": "a buyer", "orders": "an order"}[answers.noun(evaluation)]
    parts = [f"Margin {write(money.margin)} {per}", f"{number(money.contact_cost)} a contact"]
    parts += [f"a discount of {write(money.discount)} {per}"] * (money.discount > 0)
    parts += [f"a discount of {number(money.voucher)} a buyer"] * (money.voucher > 0)
    parts += [] if money.cap is None else [f"spending capped at {number(money.cap)}"]
    return f"{'; '.join(parts)}. Discounts go also to those who would have bought anyway."


def _design(campaign: Campaign, evaluation: Evaluation) -> str:
    settings = campaign.settings
    now = campaign.status()
    text = f"The audience is {formats.count(now.customers, 'customer')}, with {evaluation.results:,} results."
    if now.tests:
        text += (
            f" The plan is {formats.count(settings.budget, 'customer')} in {formats.count(settings.rounds, 'round')}."
            f" Customers are chosen by the method “{STRATEGIES[settings.strategy].label}”."
            " Who got the offer was always random."
        )
    return f"{text} The model is “{MODELS[settings.model].label}”, with seed {settings.seed}."
