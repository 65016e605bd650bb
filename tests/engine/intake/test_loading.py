import numpy as np
import pandas as pd
import pytest

from engine import Campaign, InputError, intake
from engine.campaign import snapshot_of
from engine.campaign.trials import trial_of
from engine.data.history import FREQUENCY, SPEND
from engine.intake import File


def trial(size=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, size),
            "segment": rng.choice(["No E-Mail", "Mens E-Mail", "Womens E-Mail"], size),
            "visit": rng.integers(2, size=size),
            "spend": rng.integers(50, size=size),
        }
    )


def as_sent(campaign):
    """The features that the model learns from, a row a label."""
    found = trial_of(snapshot_of(campaign))
    return found.audience.features.iloc[found.labels.rows]


def test_one_offer_picked_from_a_file_with_three_arms_and_no_ids(empty, write):
    frame = trial()
    summary = intake.load(empty, File(write(frame), offer="Womens E-Mail"))
    kept = frame[frame.segment != "Mens E-Mail"]
    ledger = empty.ledger()
    assert list(ledger.customer_id) == [str(row + 1) for row in kept.index]
    assert list(ledger.treated) == list(kept.segment == "Womens E-Mail") and list(ledger.outcome) == list(kept.visit)
    assert list(empty.audience.features) == ["age"]  # spend came after the send
    assert summary["left_out"][0]["rows"] == len(frame) - len(kept)


def test_past_campaign_in_its_own_file_without_ids(empty, write):
    frame = trial()
    past = File(write(frame[:200], "past.csv"), offer="Womens E-Mail")
    intake.load(empty, write(frame[200:][["age"]]), past=past)
    assert list(empty.audience.features.age) == list(frame.age[200:])
    assert list(as_sent(empty).age) == list(frame[:200].query("segment != 'Mens E-Mail'").age)
    assert empty.ledger().customer_id.str.startswith("past-").all()


def test_a_refused_past_campaign_changes_nothing(empty, write):
    intake.load(empty, write("id,age\n1,20\n2,30\n3,40\n4,50\n"))
    before = empty.status().state
    frame = trial(1000).assign(id=range(1000), segment=lambda f: np.where(f.age > 50, "Offer", "Control"))
    with pytest.raises(InputError, match="random"):
        intake.load(empty, write(frame))
    assert empty.status().state == before


def test_past_customers_see_only_orders_before_their_send(empty, write):
    customers = write("customer_id,Total Spent,age\n" + "".join(f"{c},99,30\n" for c in "abcde"), "customers.csv")
    lines = ["a,2026-01-05,10", "a,2026-02-03,20", "b,2026-02-20,5", "e,2026-02-03,7", "e,2026-03-01,1000"]
    orders = write("\n".join(["customer_id,date,amount", *lines]), "orders.csv")
    past = write("customer_id,holdout\na,no\nb,yes\nc,no\nd,yes\n", "past.csv")
    with pytest.raises(InputError, match="when the past campaign was sent"):
        intake.load(empty, customers, orders, past)
    intake.load(empty, customers, orders, past, start="2026-03-01", past_date="2026-02-01", outcome="revenue")
    features = empty.audience.features
    assert list(features[SPEND]) == [30, 5, 0, 0, 7] and "Total Spent" not in features
    assert list(as_sent(empty)[SPEND]) == [10, 0, 0, 0]
    assert empty.ledger()[["treated", "outcome"]].values.tolist() == [[True, 20], [False, 0], [True, 0], [False, 0]]


def test_a_past_campaign_cannot_follow_orders_that_reach_past_it(empty, write, files):
    intake.load(empty, orders=files / "till.csv")
    with pytest.raises(InputError, match="order file again"):
        intake.load(empty, past=write("id,treated,outcome\n0011,1,1\n0012,0,0\n"), past_date="2025-09-15")


def test_a_refresh_updates_the_tested_too(empty, write):
    intake.load(empty, write("id,age,consent\n" + "".join(f"c{n},20,yes\n" for n in range(8))))
    empty.commit()
    leaver = empty.send_list().customer_id[0]
    lines = [f"c{n},50,{'no' if f'c{n}' == leaver else 'yes'}\n" for n in reversed(range(10))]
    summary = intake.load(empty, write("id,age,consent\n" + "".join(lines)))
    audience, tested = empty.audience, set(empty.ledger().customer_id)
    assert list(audience.ids) == [f"c{n}" for n in (*range(8), 9, 8)]
    assert len(tested) and (audience.features.age == 50).all()
    assert leaver not in set(empty.send_list().customer_id) and leaver in tested
    assert summary["opted_out"] == {"offer": 1, "holdout": 0}
    with pytest.raises(InputError, match="no id column"):
        intake.load(empty, write("age\n1\n2\n"))


def test_a_new_customer_file_keeps_the_orders(empty, files):
    intake.load(empty, files / "shopify_customers.csv", files / "shopify_orders.csv")
    before = empty.audience
    intake.load(empty, files / "shopify_customers.csv")
    assert (empty.audience.graph != before.graph).nnz == 0
    assert empty.audience.features[FREQUENCY].equals(before.features[FREQUENCY])


def test_recent_orders_alone_do_not_replace_a_long_history(empty, write):
    old = "customer,date\n" + "".join(f"{c},2025-01-01\n{c},2026-01-01\n" for c in "abcde")
    intake.load(empty, orders=write(old))
    empty.commit()
    with pytest.raises(InputError, match="from 366 days to 1\\."):
        intake.load(empty, orders=write("customer,date\na,2026-02-01\n"))
    assert intake.load(empty, orders=write(old + "f,2026-02-01\n"))["customers"] == 6


def test_mapping_is_remembered_for_the_next_file_of_that_shape(empty, write):
    text = "ref,tier,ok,since\na,1,j,03/04/2026\nb,2,j,05/06/2026\nc,1,x,05/06/2026\nd,2,j,01/02/2026\n"
    with pytest.raises(InputError, match="file.csv, column 'since', row 2: '03/04/2026'"):
        intake.load(empty, write(text))
    intake.load(empty, File(write(text), {"tier": "category", "ok": "consent"}, yes=["j"], day_first=True))
    other = Campaign.create(empty.workspace, "next")
    assert intake.inspect(other, write(text.replace("ref,tier", "Ref,Tier")), "customers")["remembered"]
    intake.load(other, write(text.replace("ref,tier", "Ref,Tier")))
    audience = other.audience
    assert audience.features.Tier.dtype == "category" and audience.features.since[0].month == 4
    assert audience.contactable.tolist() == [True, True, False, True]


def test_a_list_of_ids_without_a_header_loses_nobody(empty, write):
    intake.load(empty, write("id,age\n" + "".join(f"C{n},20\n" for n in range(8))))
    assert intake.exclude(empty, write("C1\nC2\n"))["matched"] == 2
    with pytest.raises(InputError, match="lists e-mails, and the customer list has none"):
        intake.exclude(empty, write("Email\nc3@example.com\n"))


def test_opt_outs_are_found_by_whichever_column_names_them(empty, write):
    intake.load(empty, write("id,email\n" + "".join(f"{c * 2},{c}@example.com\n" for c in "abcde")))
    intake.exclude(empty, write("id,email\naa,\n,b@example.com\n"))
    intake.exclude(empty, write("cc\ndd\n"))
    assert list(empty.audience.ids[snapshot_of(empty).contactable]) == ["ee"]


def test_a_second_column_of_opt_outs_counts_unless_it_is_unused(empty, write):
    path = write("id,Accepts Email Marketing,Do Not Contact\na,yes,no\nb,yes,yes\nc,no,no\nd,yes,\n")
    assert intake.load(empty, path)["contactable"] == 2
    assert intake.load(empty, File(path, {"Do Not Contact": "unused"}))["contactable"] == 3


def test_complete_journey_against_plain_pandas(empty, public_data):
    path = public_data / "completejourney" / "transactions.parquet"
    lines = pd.read_parquet(path).assign(id=lambda f: f.household_id.astype(str))
    start, end = pd.Timestamp("2017-07-01"), pd.Timestamp("2017-07-29")
    intake.load(empty, orders=path, start="2017-07-01")
    audience, before = empty.audience, lines[lines.transaction_timestamp < start]
    by_id = before.groupby("id")
    assert list(audience.ids) == list(by_id.groups)
    assert np.allclose(audience.features[SPEND], by_id.sales_value.sum())
    assert np.array_equal(audience.features[FREQUENCY], by_id.basket_id.nunique())
    assert np.array_equal(audience.degree, by_id.product_id.nunique())

    empty.configure(budget=600, rounds=2, strategy="optimal")
    empty.commit()
    intake.record_orders(empty, path, outcome="revenue", window=28, sent={1: "2017-07-01"})
    inside = lines[lines.transaction_timestamp.between(start, end, inclusive="left")]
    ledger = empty.ledger()
    assert np.allclose(ledger.outcome, inside.groupby("id").sales_value.sum().reindex(ledger.customer_id, fill_value=0))
    assert len(second := empty.propose()) == 300 and not set(second.customer_id) & set(ledger.customer_id)
    assert np.isfinite(empty.scores().uplift).all()


def test_row_numbers_are_never_matched_to_another_files_ids(empty, write):
    with pytest.raises(InputError, match="holds the customer's id"):
        intake.load(empty, write("age\n20\n30\n40\n50\n"), write("customer_id,product\n1,tea\n", "orders.csv"))


def test_the_id_is_the_column_that_tells_customers_apart(empty, write):
    intake.load(
        empty, write("Account ID,External ID,Id\n" + "".join(f"a{n % 2},{n % 3 or ''},c{n}\n" for n in range(6)))
    )
    assert list(empty.audience.ids) == [f"c{n}" for n in range(6)]


def test_orders_alone_bring_the_latest_email_and_consent(empty, write):
    lines = ["a,a@example.com,no,2026-02-01", "a,old@example.com,yes,2026-01-01", "b,b@example.com,yes,2026-01-05"]
    intake.load(empty, orders=write("\n".join(["Customer ID,Email,Accepts Marketing,Date", *lines])))
    audience = empty.audience
    assert list(audience.details.Email) == ["a@example.com", "b@example.com"] and list(audience.contactable) == [0, 1]


@pytest.mark.parametrize(("buyers", "ids"), [("Guest Guest a b", ["a", "b"]), ("0 1 1 2", ["0", "1", "2"])])
def test_a_till_s_stand_in_for_unnamed_buyers_is_no_customer(empty, write, buyers, ids):
    lines = [f"{buyer},2026-01-{13 + day}" for day, buyer in enumerate(buyers.split())]
    intake.load(empty, orders=write("\n".join(["customer,date", *lines])))
    assert list(empty.audience.ids) == ids


def test_opt_outs_outlive_a_new_customer_file(empty, write, files):
    intake.load(empty, files / "mailchimp.csv")  # its ids are e-mails
    intake.exclude(empty, write("Email\na@example.com\n"))
    intake.load(empty, files / "hubspot.csv")
    assert list(empty.audience.ids[snapshot_of(empty).contactable]) == ["102", "104", "105"]
    intake.exclude(empty, write("Email\nb@example.com\n"))
    with pytest.raises(InputError, match="no column called 'Email'"):
        intake.load(empty, files / "salesforce.csv")
    assert empty.audience.ids[0] == "101"


def test_job_arguments_can_name_an_upload_but_never_a_path(empty, files):
    path = files / "hubspot.csv"
    token = intake.stage(empty, path.read_bytes())
    for source in ({"path": str(path)}, {"upload": str(path)}, {"upload": token, "path": str(path)}):
        with pytest.raises(InputError, match="(?i)upload it again"):
            intake.inspect(empty, source, "customers")
    assert intake.inspect(empty, {"upload": token}, "customers")["rows"] == 5
