import tracemalloc

import numpy as np
import pandas as pd
import pytest

from engine import Campaign, InputError, Outcome
from engine.benchmark import retailhero
from engine.benchmark.catalogue import DATASETS, Catalogue, load, prepare
from engine.benchmark.measures import measure
from engine.benchmark.simulations import SIMULATIONS, simulate
from engine.example import generate_shop


@pytest.mark.parametrize("name", SIMULATIONS)
def test_a_simulation_is_its_effect_plus_unit_noise_and_fixed_by_its_seed(name):
    data = simulate(name, 1)
    noise = data.outcomes[:, 1] - data.outcomes[:, 0] - data.effect
    assert (noise.mean(), noise.var()) == pytest.approx((0, 2), abs=0.2)
    np.testing.assert_array_equal(data.outcomes, simulate(name, 1).outcomes)
    assert not np.allclose(data.effect, simulate(name, 2).effect)


@pytest.mark.parametrize(
    "name, width, formula",
    [
        ("linear-linear", 4, "2 * x1 + 2 * x2 - 3"),
        ("linear-square-p10", 10, "x1 ** 2 - 2"),
        ("linear-sin", 4, "2 * sin(2 * x1 + 2 * x2)"),
        ("zaidi-athey", 40, "(1 + 1 / (1 + exp(6 - 20 * x1))) * (1 + 1 / (1 + exp(6 - 20 * x2))) * x1 / abs(x1)"),
        ("lu-lu", 20, ".4*x1 + .154*x2 - .152*x11 - .126*x12 - 1*(.254*x2**2 - .552*x11 - .126*x12 > 0)"),
    ],
)
def test_effects_follow_their_formulas(name, width, formula):
    data = simulate(name, 0)
    assert data.audience.features.shape[1] == width
    np.testing.assert_allclose(data.effect, data.audience.features.eval(formula), atol=1e-9)


@pytest.mark.parametrize(
    "name, effect", [("hillstrom-women", 0.0452), ("hillstrom-men", 0.0766), ("starbucks", 0.0095)]
)
def test_trials_show_their_published_effect_and_hide_the_other_arm(public_data, name, effect):
    data = load(name)
    assert np.diff(np.nanmean(data.outcomes, 0)) == pytest.approx(effect, abs=5e-5)
    assert np.isnan(data.outcome(np.arange(len(data)), 1 - data.arm)).all()
    assert not {"visit", "conversion", "spend", "purchase", "segment", "ID"} & set(data.audience.features)
    assert len(data) == DATASETS[name].customers


def test_ihdp_puts_each_outcome_in_its_own_arm(public_data):
    data = load("ihdp-1")
    noise = data.outcomes[:, 1] - data.outcomes[:, 0] - data.effect
    assert data.audience.features.shape == (747, 25)
    assert (data.effect.mean(), noise.var()) == pytest.approx((4, 2), abs=0.25)


def test_movielens_has_the_papers_units_arms_and_outcome(public_data):
    ratings = (
        pd.read_csv(public_data / "movielens-small" / "ratings.csv").groupby("userId").filter(lambda g: len(g) > 200)
    )
    average = ratings.groupby("movieId")["rating"].mean()
    make = prepare("movielens-small")
    data = make(0)
    assert data.audience.graph.nnz == len(ratings)
    assert data.audience.features.shape == (len(average), 16)
    np.testing.assert_array_equal(data.arm, average > average.median())
    # The same draws with the arms swapped give everyone's other outcome, and so a check of the closed form.
    swapped = make.func(data.audience, 1 - data.arm, 0)
    gained = np.diff(np.fmax(data.outcomes, swapped.outcomes))[:, 0]
    assert gained.mean() == pytest.approx(data.effect.mean(), abs=0.05)
    assert np.corrcoef(gained, data.effect)[0, 1] > 0.95


@pytest.mark.parametrize("lines", [700, 10**6])
def test_retailhero_streamed_equals_the_whole_file_at_once(retailhero_files, monkeypatch, lines):
    monkeypatch.setattr(retailhero, "LINES", lines)
    train, clients, purchases = (
        pd.read_csv(retailhero_files / f"{name}.csv", dtype={"client_id": str, "product_id": str})
        for name in ("uplift_train", "clients", "purchases")
    )
    kept = train.merge(clients).dropna().query("age > 16 and first_redeem_date > first_issue_date")
    expected, bought = [], []
    for client in kept.itertuples():
        own = purchases[purchases["client_id"] == client.client_id]
        early = own["transaction_datetime"] < client.first_redeem_date
        before, after = (
            np.nan_to_num(part.drop_duplicates("transaction_id")["purchase_sum"].mean())
            for part in (own[early], own[~early])
        )
        expected.append([client.target, after, after - before])
        bought.append(set(own[early]["product_id"]))
    found = [load(name) for name in ("retailhero", "retailhero-rhp", "retailhero-rhc")]
    np.testing.assert_allclose(np.transpose([np.nansum(data.outcomes, 1) for data in found]), expected)
    np.testing.assert_array_equal(found[0].arm, kept["treatment_flg"])
    products = sorted(set().union(*bought))
    np.testing.assert_array_equal(found[0].audience.graph.toarray(), [[p in own for p in products] for own in bought])


def test_retailheros_memory_does_not_follow_the_files_size(retailhero_files, monkeypatch):
    monkeypatch.setattr(retailhero, "LINES", 5000)
    path = retailhero_files / "purchases.csv"
    lines = pd.read_csv(path, dtype=str).sort_values(["client_id", "transaction_id"])
    peaks = []
    for copies in (1, 20):
        lines.loc[lines.index.repeat(copies)].to_csv(path, index=False)
        tracemalloc.start()
        load("retailhero")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_absent_or_altered_files_are_explained(data_folder):
    with pytest.raises(InputError, match="put hillstrom.csv in the folder 'hillstrom' under LIFTPLAN_DATA"):
        load("hillstrom-men")
    (data_folder / "hillstrom").mkdir(parents=True)
    (data_folder / "hillstrom" / "hillstrom.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="not as published"):
        load("hillstrom-men")


def test_a_campaigns_known_results_become_a_trial(workspace):
    shop, rng = generate_shop(600), np.random.default_rng(0)
    campaign = Campaign.create(workspace.path, "spring", shop.audience, budget=100, rounds=1)
    assert not Catalogue(workspace).experiments
    rows, treated = np.arange(100, 400), rng.random(300) < 0.7
    past = {"customer_id": shop.audience.ids[rows], "treated": treated, "outcome": shop.outcomes(rows, treated)}
    campaign.add_past_experiment(pd.DataFrame(past).assign(probability=0.7))
    before = Catalogue(workspace).fingerprint("campaign:spring")
    batch = campaign.propose()
    campaign.commit(batch)

    data = Catalogue(workspace).prepare("campaign:spring")
    assert len(data) == 300  # pending outcomes are left out, never read as zero
    np.testing.assert_array_equal(data.outcome(np.arange(300), treated), past["outcome"])
    np.testing.assert_array_equal(data.audience.degree, shop.audience.degree[rows])
    assert set(data.chances[:, 0]) == {0.7}

    campaign.record(batch[["customer_id"]].assign(outcome=rng.integers(2, size=100)))
    assert Catalogue(workspace).fingerprint("campaign:spring") != before
    assert len(set(Catalogue(workspace).prepare("campaign:spring").round)) == 2


def test_hillstrom_comes_with_both_e_mails(public_data):
    data, table = load("hillstrom"), pd.read_csv(public_data / "hillstrom/hillstrom.csv")
    visits = table.groupby("segment")["visit"].mean()[["No E-Mail", "Mens E-Mail", "Womens E-Mail"]]
    np.testing.assert_allclose(np.nanmean(data.outcomes, 0), visits)
    for offer in 0, 1:
        everyone_gets = np.eye(2)[np.full(len(data), offer)]
        found = measure(data, np.arange(len(data)), everyone_gets)["matched"]
        assert found == pytest.approx(visits.iloc[1 + offer] - visits.iloc[0])


@pytest.mark.parametrize("holdout", ["paired", "everyone"])
def test_a_campaign_of_several_offers_becomes_a_trial_with_each_customer_once(workspace, holdout):
    shop, rng = generate_shop(3000), np.random.default_rng(0)
    design = {"budget": 400, "rounds": 2, "strategy": "random", "offers": ["a", "b"], "holdout": holdout}
    campaign = Campaign.create(workspace, "two", shop.audience, outcome=Outcome("churn", better="lower"), **design)
    for _ in range(2):
        sent = campaign.ledger(campaign.commit())
        campaign.record(
            sent[["customer_id"]].assign(outcome=1.0 * (sent["offer"] != "b") * (rng.random(len(sent)) < 0.8))
        )
    catalogue = Catalogue(workspace)
    expected, data = catalogue.customers("campaign:two"), catalogue.prepare("campaign:two")
    assert len(data) == catalogue.customers("campaign:two") == pytest.approx(expected, rel=0.1)
    assert data.offers == 2 and np.bincount(data.arm) / len(data) == pytest.approx([1 / 3] * 3, abs=0.05)
    np.testing.assert_allclose(data.chances.mean(0), 1 / 3, atol=0.02)
    assert not data.audience.features.duplicated().any()
    assert measure(data, np.arange(len(data)), np.tile([0, 1], (len(data), 1)))["matched"] == pytest.approx(
        0.8, abs=0.1
    )
