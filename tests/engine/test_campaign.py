import numpy as np
import pandas as pd
import pytest

from engine import Audience, Campaign, InputError
from engine.campaign import answers, snapshot_of
from engine.campaign.trials import trial_of
from engine.example import generate_shop


@pytest.fixture
def fits(monkeypatch):
    calls, fit_model = [], answers.fit_offers
    monkeypatch.setattr(answers, "fit_offers", lambda *arguments: calls.append(arguments) or fit_model(*arguments))
    return calls


def play(campaign, respond):
    batch = campaign.propose()
    campaign.commit(batch)
    campaign.record(respond(batch))
    return batch


def past_of(shop, rows, share=0.5):
    treated = np.random.default_rng(0).random(len(rows)) < share
    ids = shop.audience.ids[rows]
    return pd.DataFrame({"customer_id": ids, "treated": treated, "outcome": shop.outcomes(rows, treated)})


def test_a_whole_campaign(campaign, shop, respond):
    batches = [play(campaign, respond) for _ in range(3)]
    ledger, scores = campaign.ledger(), campaign.scores()

    assert [len(batch) for batch in batches] == [200] * 3
    assert list(batches[0]) == ["customer_id", "treated", "probability", "audit", "cluster", "offer"]
    assert list(ledger) == ["customer_id", "round", "treated", "probability", "audit", "outcome"]
    assert ledger["customer_id"].is_unique and len(ledger) == 600
    assert abs(ledger["treated"].sum() - 300) <= 3
    assert list(scores["customer_id"]) == list(shop.audience.ids)
    assert (scores["low"] <= scores["high"]).all()
    assert np.corrcoef(scores["uplift"], shop.effect)[0, 1] > 0.3
    assert campaign.evaluate().effect.low < shop.effect.mean() < campaign.evaluate().effect.high
    with pytest.raises(InputError, match="used up"):
        campaign.propose()


def test_one_seed_and_name_fix_everything(tmp_path, shop, respond):
    def ledger(workspace, name, seed):
        campaign = Campaign.create(tmp_path / workspace, name, shop.audience, budget=200, rounds=2, seed=seed)
        play(campaign, respond), play(campaign, respond)
        return campaign.ledger()

    first = ledger("one", "a", 1)
    assert first.equals(ledger("two", "a", 1))
    for other in (ledger("three", "a", 2), ledger("one", "b", 1)):  # 27 shared customers are expected by chance
        assert first["customer_id"].isin(other["customer_id"]).sum() < 60


def test_reopening_moving_a_weight_or_committing_retrains_nothing(campaign, respond, fits):
    play(campaign, respond)
    first = campaign.propose()
    reopened = Campaign.open(campaign.workspace.path, "spring")
    assert reopened.propose().equals(first)
    reopened.configure(strategy="umgnet", weights=(0, 1, 0))
    assert not reopened.propose().equals(first)
    reopened.commit()
    reopened.scores()
    assert len(fits) == 1


def test_a_changed_result_or_model_is_never_served_from_the_cache(campaign, respond):
    batch = play(campaign, respond)
    before = campaign.scores()
    campaign.record(respond(batch).assign(outcome=batch["treated"].astype(float)))
    corrected = campaign.scores()
    assert corrected["uplift"].mean() > before["uplift"].mean() + 0.5
    campaign.configure(model="t-learner")
    assert campaign.scores()["low"].isna().all()


def test_a_pending_outcome_is_not_a_zero(campaign, respond, fits):
    batch = campaign.propose()
    campaign.commit()
    results = respond(batch)
    results.loc[100:149, "outcome"] = np.nan
    campaign.record(results.head(150))
    assert not set(campaign.propose()["customer_id"]) & set(batch["customer_id"])
    assert campaign.ledger()["outcome"].isna().sum() == 100
    assert len(fits[0][2]) == 100


@pytest.mark.parametrize(
    "change",
    [
        lambda campaign, batch: campaign.commit(),
        lambda campaign, batch: campaign.configure(budget=900),
        lambda campaign, batch: campaign.exclude(batch["customer_id"].head(1)),
    ],
)
def test_a_stale_batch_is_refused(campaign, change):
    batch = campaign.propose()
    change(campaign, batch)
    before = campaign.ledger()
    with pytest.raises(InputError, match="out of date"):
        campaign.commit(batch)
    assert campaign.ledger().equals(before)


def test_nobody_below_the_cut_off_takes_a_pending_customers_place(campaign, respond):
    play(campaign, respond)
    before = campaign.target_list(0.2)["customer_id"]
    assert set(before) == set(campaign.scores().nlargest(len(before), "uplift")["customer_id"])
    pending = campaign.ledger(campaign.commit())["customer_id"]
    assert before.isin(pending).any()
    assert list(campaign.target_list(0.2)["customer_id"]) == list(before[~before.isin(pending)])


def test_an_edited_batch_is_refused_but_a_reordered_one_is_not(campaign):
    batch = campaign.propose()
    with pytest.raises(InputError):
        campaign.commit(batch.assign(treated=True))
    assert campaign.commit(batch.sample(frac=1, random_state=0).astype(str)) == 1


def test_results_in_parts_twice_corrected_and_undone(campaign, respond):
    results = respond(campaign.propose())
    campaign.commit()
    assert campaign.record(results.head(50)).new == 50
    again = campaign.record(results)
    assert (again.new, again.corrected, again.unchanged) == (150, 0, 50)
    whole = campaign.ledger()
    fix = results.assign(outcome=1 - results["outcome"]).head(3)
    assert campaign.preview(fix).corrected == 3 and campaign.ledger().equals(whole)
    campaign.record(fix)
    campaign.undo()
    assert campaign.ledger().equals(whole)
    campaign.undo()
    assert campaign.ledger()["outcome"].isna().sum() == 150


def test_results_for_someone_untested_change_nothing(campaign, shop, respond):
    batch = campaign.propose()
    campaign.commit()
    everyone = pd.DataFrame({"customer_id": shop.audience.ids, "outcome": 1})
    with pytest.raises(InputError, match="1,300 of the customers"):
        campaign.record(everyone)
    assert campaign.ledger()["outcome"].isna().all()
    assert campaign.record(everyone, skip_untested=True).new == len(batch)


def test_a_cancelled_batch_gives_its_budget_back_and_is_not_trained_on(campaign, respond, fits):
    play(campaign, respond)
    second = campaign.propose()
    campaign.commit()
    campaign.cancel()
    assert campaign.status().budget_left == 400
    assert campaign.propose().equals(second)
    assert [len(call[2]) for call in fits] == [200]
    with pytest.raises(InputError, match="has been sent"):
        campaign.cancel(1)


def test_an_opt_out_leaves_the_send_list_but_not_the_analysis(campaign):
    batch = campaign.propose()
    campaign.commit()
    leaver = batch.loc[batch["treated"], "customer_id"].iloc[0]
    assert campaign.exclude([leaver, "nobody"]) == 1
    assert set(campaign.send_list()["customer_id"]) == set(batch.loc[batch["treated"], "customer_id"]) - {leaver}
    assert set(campaign.holdout_list()["customer_id"]) == set(batch.loc[~batch["treated"], "customer_id"])
    assert campaign.ledger().set_index("customer_id").loc[leaver, "treated"]


def test_a_list_of_ids_and_a_list_of_e_mails_both_hold(tmp_path):
    customers = pd.DataFrame({"id": list("abcdef"), "email": [f"{name}@example.com" for name in "abcdef"]})
    campaign = Campaign.create(tmp_path, "a", Audience.from_frames(customers, "id"))
    assert campaign.exclude(["a"]) == 1 and campaign.exclude(customers["email"].tail(3)) == 3
    assert list(snapshot_of(campaign).contactable) == [False, True, True, False, False, False]
    with pytest.raises(InputError, match="one column"):
        campaign.exclude(customers)
    campaign.exclude(["b@example.com"], "email")
    with pytest.raises(InputError, match="do-not-contact"):
        campaign.set_audience(Audience.from_frames(customers[["id"]], "id"))
    assert snapshot_of(campaign).contactable.sum() == 1


def test_a_past_campaign_uses_up_neither_budget_nor_customers(campaign, shop):
    past = past_of(shop, np.arange(700))
    campaign.add_past_experiment(past)
    batch = campaign.propose()
    assert len(batch) == 200 and set(batch["customer_id"]) & set(past["customer_id"])
    with pytest.raises(InputError, match="only once"):
        campaign.add_past_experiment(past)
    campaign.cancel(0)
    assert campaign.ledger().empty


def test_the_effect_holds_for_the_audience_when_a_past_campaign_took_the_best(tmp_path):
    shop = generate_shop(6000, seed=1)
    campaign = Campaign.create(tmp_path, "a", shop.audience, budget=1500, rounds=1)
    campaign.add_past_experiment(past_of(shop, np.argsort(-shop.effect)[:2000]))
    batch = campaign.propose()
    campaign.commit()
    outcome = shop.outcomes(shop.audience.ids.get_indexer(batch["customer_id"]), batch["treated"].to_numpy())
    campaign.record(batch[["customer_id"]].assign(outcome=outcome))
    effect = campaign.evaluate().effect
    assert effect.low < shop.effect.mean() < effect.high < np.sort(shop.effect)[-2000:].mean()


def test_a_past_sample_speaks_neither_for_newcomers_nor_through_those_who_left(tmp_path, shop):
    first = Audience.from_frames(shop.customers.head(750), "customer_id")
    everyone = Audience.from_frames(shop.customers, "customer_id")
    grown = Campaign.create(tmp_path, "grown", first)
    grown.add_past_experiment(past_of(shop, np.arange(200)), representative=True)
    assert grown.evaluate().representative
    grown.set_audience(everyone)
    assert not grown.evaluate().representative

    shrunk = Campaign.create(tmp_path, "shrunk", first)
    shrunk.add_past_experiment(past_of(shop, np.arange(400)))
    shrunk.exclude(first.ids[:400])
    assert not shrunk.evaluate().representative


@pytest.mark.parametrize("audited_first", [True, False])
def test_rounds_after_a_roll_out_do_not_pass_the_rest_off_as_the_audience(tmp_path, audited_first):
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    campaign = Campaign.create(tmp_path, "a", Audience.from_arrays(x), budget=900, rounds=3 if audited_first else 1)

    def outcomes(batch):
        rows = batch["customer_id"].astype(int)
        return batch.assign(outcome=batch["treated"] * x[rows] + 0.3 * noise[rows])

    if audited_first:
        play(campaign, outcomes)
    else:
        campaign.add_past_experiment(outcomes(pd.DataFrame({"customer_id": range(200), "treated": [0, 1] * 100})))
    campaign.roll_out(0.5)
    play(campaign, outcomes)
    evaluation = campaign.evaluate()
    assert evaluation.representative == audited_first
    assert not audited_first or evaluation.effect.low < x.mean() < evaluation.effect.high


def test_a_refresh_adds_customers_and_keeps_the_features_that_a_round_was_drawn_with(campaign, shop, respond):
    tested = play(campaign, respond)["customer_id"]
    older = shop.customers.assign(orders=shop.customers["orders"] + 100)
    newcomers = older.head(300).assign(customer_id=lambda frame: "N" + frame["customer_id"])
    campaign.set_audience(Audience.from_frames(pd.concat([newcomers, older]), "customer_id"))
    trial = trial_of(snapshot_of(campaign))
    assert (campaign.audience.features["orders"] > 100).all()
    assert list(trial.audience.ids[trial.labels.rows]) == sorted(tested)
    then = shop.customers.set_index("customer_id").loc[sorted(tested), "orders"]
    assert list(trial.audience.features["orders"].iloc[trial.labels.rows]) == list(then)
    assert campaign.propose()["customer_id"].str.startswith("N").sum() > 10


def test_a_roll_out_holds_some_out_and_never_takes_the_pending(campaign, respond):
    play(campaign, respond)
    pending = campaign.propose()
    campaign.commit()
    had_the_offer = campaign.send_list(1)["customer_id"]
    wanted = set(campaign.target_list(0.5)["customer_id"]) - set(had_the_offer)
    number = campaign.roll_out(0.5, holdout=0.2)
    rolled = campaign.ledger(number)
    assert set(rolled["customer_id"]) == set(wanted) and (~rolled["treated"]).sum() == round(0.2 * len(rolled))
    assert np.allclose(rolled["probability"], rolled["treated"].mean())
    assert campaign.target_list(0.5)["customer_id"].isin(had_the_offer).all()
    assert not set(rolled["customer_id"]) & set(pending["customer_id"])

    tested = campaign.ledger(1)
    campaign.record(rolled[["customer_id"]].assign(outcome=1.0))
    assert campaign.ledger(1).equals(tested) and (campaign.ledger(number)["outcome"] == 1).all()
    in_both = tested[tested["customer_id"].isin(rolled["customer_id"])]
    with pytest.raises(InputError, match="Say which round"):
        campaign.record(in_both[["customer_id", "outcome"]])


@pytest.mark.parametrize(
    "settings",
    [
        {"budget": 0},
        {"budget": 10**6},
        {"budget": 2.5},
        {"rounds": 0},
        {"budget": 4, "rounds": 3},
        {"seed": -1},
        {"model": "oracle"},
        {"model": ["bayes"]},
        {"strategy": "best"},
        {"model": "t-learner", "strategy": "emcm"},
        {"weights": (0, 0, 0)},
        {"weights": (1, -1, 0)},
        {"weights": 3},
        {"audit_share": 45},
        {"colour": "red"},
    ],
)
def test_bad_settings_are_refused_and_create_nothing(tmp_path, shop, settings):
    with pytest.raises(InputError):
        Campaign.create(tmp_path, "a", shop.audience, **settings)
    with pytest.raises(InputError, match="no campaign called"):
        Campaign.open(tmp_path, "a")


def test_money_is_checked_and_logged(campaign):
    campaign.set_money(margin=np.int64(20))
    for bad in ({"margin": 0}, {"margin": "20"}, {"price": 3}):
        with pytest.raises(InputError):
            campaign.set_money(**bad)
    campaign.configure(audit_share=0)
    assert campaign.status().design.margin == 20
    assert list(campaign.history()["what"][:2]) == ["Set audit share to 0.0", "Set margin to 20.0"]


def test_a_name_is_only_text(tmp_path, shop):
    name = "../x'; DROP TABLE ledger; --"
    Campaign.create(tmp_path / "w", name, shop.audience)
    assert Campaign.open(tmp_path / "w", name).name == name
    assert [path.name for path in tmp_path.iterdir()] == ["w"]
    with pytest.raises(InputError, match="already"):
        Campaign.create(tmp_path / "w", name, shop.audience)
