import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Audience, InputError, read_table
from engine.data.exports import name_customers, write_list
from engine.data.matching import find_rows, listed
from engine.data.outcomes import read_results


def through_csv(frame):
    return read_table(frame.to_csv(index=False).encode())


def small(ids, purchases=None, **columns):
    purchases = purchases and pd.DataFrame(purchases, columns=["id", "product"])
    return Audience.from_frames(pd.DataFrame({"id": ids, **columns}), "id", purchases, "product")


def test_text_and_typed_frames_give_the_same_audience(shop):
    customers = shop.customers.assign(member=shop.customers.orders > 3)
    typed = Audience.from_frames(customers, "customer_id", shop.purchases, "product_id")
    text = Audience.from_frames(through_csv(customers), "customer_id", through_csv(shop.purchases), "product_id")
    pd.testing.assert_frame_equal(text.features, typed.features)
    assert text.ids.equals(typed.ids) and text.products.equals(typed.products) and (text.graph != typed.graph).nnz == 0
    assert typed.graph.nnz == len(shop.purchases.drop_duplicates()) and (typed.degree == 0).any()


def test_ids_names_and_free_text_are_not_features():
    rng, n = np.random.default_rng(0), 30_000
    frame = pd.DataFrame(
        {
            "Unnamed: 0": np.arange(n),
            "loyalty_no": rng.permutation(n),
            "token": [f"t{number:x}" for number in rng.permutation(n)],
            "First Name": rng.choice(["A", "B", "C"], n),
            "contact": [f"{number}@example.com" for number in range(n)],
            "cell": [f"+4512{number:06}" for number in rng.permutation(n)],
            "remark": [f"wrote to us about parcel {number}" for number in rng.permutation(n)],
            "score": rng.normal(size=n),
            "income": rng.permutation(n) + 10**8,
            "town": [f"town {number}" for number in rng.integers(4000, size=n)],
            "zip": rng.integers(10_000, 10_050, n),
        }
    )
    for form in (frame, through_csv(frame)):
        kinds = Audience.from_frames(form).features.dtypes.astype(str).to_dict()
        assert kinds == {"score": "float64", "income": "float64", "town": "category", "zip": "category"}
    features = Audience.from_frames(frame, leave_out=["score", "town", "income"], kinds={"zip": "number"}).features
    assert features.dtypes.to_dict() == {"zip": float}


def test_a_stray_word_beyond_the_sample_is_blank_and_reported():
    values = [str(number % 90) for number in range(10_000)]
    values[7001] = "unknown"
    with pytest.warns(UserWarning, match="column 'age', row 7003: 'unknown' is not a number"):
        age = Audience.from_frames(pd.DataFrame({"age": values})).features.age
    assert age.dtype == float and list(np.flatnonzero(age.isna())) == [7001]


def test_only_emails_ignore_case():
    audience = small(["a", "A", "12", "012"], email=["X@example.com", "y@example.com", "x@example.com", None])
    assert list(find_rows(audience, pd.Series(["A", "a", "012", " 12 ", "12.0", "b", None]))) == [1, 0, 3, 2, 2, -1, -1]
    assert list(find_rows(audience, pd.Series([12.0, np.nan]))) == [2, -1]
    assert list(find_rows(audience, pd.Series(["Y@EXAMPLE.COM", None]), "email")) == [1, -1]
    assert list(listed(audience, pd.Series(["x@Example.com", None]), "email")) == [True, False, True, False]


def test_unknown_consent_is_no():
    answers = ["SUBSCRIBED", "subscribed", "UNSUBSCRIBED", "pending", None]
    assert list(small(list("abcde"), consent=answers).contactable) == [True, True, False, False, False]
    frame = pd.DataFrame({"status": answers})
    assert list(Audience.from_frames(frame, consent={"status": ["Pending"]}).contactable) == [0, 0, 0, 1, 0]


def test_an_opt_out_in_any_column_holds():
    audience = small(
        list("abcd"),
        email_subscribe=["opted_in", "unsubscribed", "subscribed", "subscribed"],
        do_not_contact=["", "", "yes", "no"],
        sms_opt_out=["yes", "no", "no", "no"],
        unsubscribe_risk=[0.1, 0.2, 0.3, 0.4],
    )
    assert list(audience.contactable) == [True, False, False, True]
    assert list(audience.features) == ["sms_opt_out", "unsubscribe_risk"]


def test_typed_columns_of_every_sort():
    frame = pd.DataFrame(
        {
            "away": pd.to_timedelta([36, 12, 0], "h"),
            "ratio": [1.5, np.inf, np.inf],
            "until": ["2026-01-01", "9999-12-31", "2026-02-01"],
            "blob": [b"\xff", b"a", b"a"],
        },
        pd.Index([7.0, 8.0, 9.0], object, name="id"),
    )
    with pytest.warns(UserWarning, match="'inf' is not a number"):
        audience = Audience.from_frames(frame, "id")
    assert list(audience.ids) == ["7", "8", "9"] and list(audience.features.away) == [1.5, 0.5, 0]
    assert list(audience.features.count()) == [3, 1, 2, 3] and np.isfinite(audience.x).all()
    with pytest.raises(InputError, match="must be a DataFrame"):
        Audience.from_frames("customers.csv")


def test_results():
    audience = small(list("abc"))
    results = pd.DataFrame({"customer_id": list("cbca"), "outcome": ["yes", "", "1", "no"]})
    assert read_results(audience, results).values.tolist() == [[2, 1], [0, 0]]


@given(st.lists(st.text('=+-@,"0179aE.() ', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_any_id_reads_back_from_a_list(ids):
    ids = ["c1", "c2", *(id for id in ids if not id.startswith('="')), "c3"]
    for format in ("csv", "xlsx"):
        assert list(read_table(write_list(pd.DataFrame({"id": ids}), format)).id) == ids


def test_formulas_stay_text_and_phones_stay_importable():
    audience = small(["=1+1", "@SUM(A1)", "-2+3", "007"], phone=["+4512345678", "+1-555-010-0001", None, "+4512"])
    frame = pd.DataFrame({"customer_id": audience.ids, "uplift": -0.5})
    assert (
        write_list(name_customers(audience, frame, header="=h"), "csv").split()
        == b"'=h '=1+1 '@SUM(A1) '-2+3 007".split()
    )
    by_phone = write_list(name_customers(audience, frame, "phone", "Mobile", ["uplift"]), "csv").decode()
    assert by_phone.splitlines() == ["Mobile,uplift", "+4512345678,-0.5", "'+1-555-010-0001,-0.5", "+4512,-0.5"]
    assert write_list(pd.DataFrame({"id": ["a;=1+1", "-2-3"]}), "csv").split() == [b'"id"', b'"a;=1+1"', b'"\'-2-3"']
    sheet = openpyxl.load_workbook(io.BytesIO(write_list(frame, "xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [(id, "s") for id in audience.ids]


def test_a_list_is_never_named_with_another_customers_details():
    audience = Audience.from_frames(pd.DataFrame({"id": ["a", "b"], "Email": ["a@x.org", "b@x.org"]}), "id")
    with pytest.raises(InputError, match="'c' is not among"):
        name_customers(audience, pd.DataFrame({"customer_id": ["a", "c"]}), "Email")
