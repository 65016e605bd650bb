import pytest

from engine import Campaign, InputError, Workspace, programme
from engine.programme.repeating import untouched_example


def play(campaign, respond, number=None):
    number = number or campaign.commit()
    campaign.record(respond(campaign.ledger(number)), round=number)


def test_a_campaign_from_first_batch_to_measured_roll_out(campaign, respond):
    def step():
        return programme.standing(campaign).due.step

    campaign.configure(rounds=1, budget=900)
    campaign.set_money(margin=20, contact_cost=0.5, currency="GBP")
    assert step() == "batch"
    campaign.commit()
    assert step() == "wait"
    campaign.mark_sent(1, "2020-01-01")
    assert programme.standing(campaign).due[:2] == ("results", 1)
    play(campaign, respond, 1)
    assert step() == "roll-out" and not programme.standing(campaign).forecast.known  # it fits no model
    best = campaign.recommend()
    assert programme.standing(campaign).forecast == best.profit

    play(campaign, respond, campaign.roll_out(holdout=0.3))
    standing, result = programme.standing(campaign), campaign.roll_out_result()
    assert step() == "nothing" and standing.offers_sent == campaign.ledger()["treated"].sum()
    assert (standing.forecast.value, standing.measured.value) == (result.forecast_profit.value, result.profit.value)

    empty = programme.standing(Campaign.create(campaign.workspace, "empty"))
    [total] = programme.totals([standing, standing, empty])
    assert (total.currency, total.campaigns, total.offers_sent) == ("GBP", 3, 2 * standing.offers_sent)
    assert total.measured.value == pytest.approx(2 * result.profit.value)
    assert total.measured.high - total.measured.low == pytest.approx(2**0.5 * (result.profit.high - result.profit.low))


def test_running_again_keeps_the_design_and_frees_everyone_who_has_not_opted_out(campaign, respond):
    with pytest.raises(InputError, match="no results"):
        programme.run_again(campaign, "summer")
    campaign.configure(who=["age >= 20"], margin=20)
    play(campaign, respond)
    campaign.exclude(campaign.ledger()["customer_id"].head(5))
    summer = programme.run_again(campaign, "summer")
    assert summer.status().design == campaign.status().design
    assert summer.reach().left == campaign.reach().eligible and summer.reach().contactable == 1495
    assert [one.size for one in summer.status().state.earlier] == [200]


def test_asking_twice_for_an_example_makes_one(tmp_path):
    workspace = Workspace(tmp_path)
    assert untouched_example(workspace).id == untouched_example(workspace).id


def test_a_round_closed_without_results_is_not_waited_for(campaign):
    campaign.commit()
    campaign.close(absent_is_zero=False)
    assert programme.standing(campaign).due.step == "batch"
