"""The options that declare a design, and how money is written."""

import argparse
import shlex

import pytest

from dashboard.cli import main
from dashboard.cli.design import add_design_arguments, design_of
from dashboard.wording.formats import money
from engine import InputError, Offer, Outcome
from engine.design.declared import Design


def changed(line, design=Design()):  # noqa: B008
    add_design_arguments(parser := argparse.ArgumentParser())
    return design.changed(**design_of(parser.parse_args(shlex.split(line)), design))


FULL = changed(
    "--where 'Age >= 30' --where 'Country in UK, Eire' --test-offer '10% off, today' contact-cost=0.1 discount=0.1 "
    "--test-offer a=b voucher=4 --measure revenue kind=money window=30 --guardrail unsubscribed cost=12 "
    "--holdout everyone --budget 900 --margin 0.4 --cap 500 --currency GBP --avoid-overlap"
)


def test_options_give_the_design_that_python_does():
    assert Design().changed(
        who=[("Age", ">=", "30"), ("Country", "in", ["UK", "Eire"])],
        offers=[Offer("10% off, today", 0.1, 0.1), Offer("a=b", voucher=4)],
        outcome=Outcome("revenue", "money", 30),
        guardrails=[Outcome("unsubscribed", cost=12)],
        **{"holdout": "everyone", "budget": 900, "margin": 0.4, "cap": 500, "currency": "GBP", "avoid_overlap": True},
    ) == FULL  # fmt: skip


def test_what_is_not_stated_is_kept():
    assert changed("", FULL) == FULL
    assert changed("--test-offer a=b contact_cost=1", FULL).offers == (Offer("a=b", 1, voucher=4),)
    assert changed("--where '' --guardrail '' --cap none", FULL) == FULL.changed(who=[], guardrails=[], cap=None)
    assert changed("--contact-cost 2").offers[0].contact_cost == 2


@pytest.mark.parametrize(
    "line", ["--test-offer Free delivery", "--test-offer A discount=10%", "--measure x cost=1", "--voucher 1"]
)
def test_a_slip_is_refused_with_the_remedy(line):
    with pytest.raises(InputError, match=r"FIELD=VALUE|its own costs"):
        changed(line, FULL)


def test_money_carries_its_currency():
    assert [money(-1200, "gbp"), money(35.5, "CHF", True), money(0, "R$", True), money(5, None)] == [
        "−£1,200",
        "+35.50\xa0CHF",
        "R$0.00",
        "5.00",
    ]


def test_a_budget_too_small_to_detect_anything_is_said_to_be(campaign, capsys):
    where = ["--workspace", str(campaign.workspace.path)]
    assert main([*where, "plan", "spring", "--measure", "churn", "kind=yes/no", "better=lower", "--detect", "20"]) == 0
    assert "A budget of 20 detects no lift at all." in capsys.readouterr().out
