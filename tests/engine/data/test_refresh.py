"""A newer customer file: who is who, and whose no still stands."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Audience, InputError
from engine.data.matching import find_rows, listed
from engine.data.refresh import merge, supersede
from engine.store.audiences import load_audience, save_audience

BOTH = pytest.mark.parametrize("refresh", [merge, supersede])


def people(ids, inboxes=None, purchases=None, consent=None, **columns):
    """One letter a customer, and one an inbox."""
    emails = {} if inboxes is None else {"email": [f"{inbox}@example.com" for inbox in inboxes]}
    purchases = purchases and pd.DataFrame(purchases, columns=["id", "product"])
    frame = pd.DataFrame({"id": list(ids), **emails, **{name: list(values) for name, values in columns.items()}})
    return Audience.from_frames(frame, "id", purchases, "product", consent=consent)


def reached(audience):
    return "".join(sorted(audience.ids[audience.contactable]))


def test_everyone_keeps_their_row_and_takes_current_values():
    old = people("abc", purchases=[("a", "p"), ("b", "p"), ("c", "r")], tier="xxy")
    new = people("dba", purchases=[("a", "q"), ("b", "q"), ("d", "p")], Tier="zzz", age=[1, 2, 3])
    merged, before = merge(old, new, np.array([0]))
    assert list(merged.ids) == list("abcd") and list(before) == [0, 1, 2, -1]
    assert list(merged.features.tier) == list("zzyz") and list(merged.features.age.fillna(0)) == [3, 2, 0, 1]
    assert [list(merged.products[row > 0]) for row in merged.graph.toarray()] == [["q"], ["q"], ["r"], ["p"]]
    with pytest.raises(InputError, match="another kind"):
        merge(old, people("a", tier=[1.5]))


def test_a_few_added_rows_take_no_feature_away():
    old, new = people("ab", age=[30, 40]), people("c", age=[None])
    assert list(merge(old, new, adds=True).audience.features.age[:2]) == [30, 40]


@BOTH
def test_a_yes_lifts_only_a_no_from_the_same_column(refresh):
    old = people("abc", newsletter="nyy", bounced="010")
    assert reached(refresh(old, people("abc")).audience) == "c"
    assert reached(refresh(old, people("abc", Accepts_Marketing="yyy")).audience) == "c"
    assert reached(refresh(old, people("abc", Newsletter="yyn")).audience) == "a"
    assert reached(refresh(old, people("abc", bounced="000")).audience) == "bc"
    assert reached(refresh(old, people("abc", bounced="010", consent={"bounced": None})).audience) == "bc"


@BOTH
def test_a_column_that_held_consent_is_read_again_whatever_it_looks_like(refresh):
    old = people("abc", status=["enabled", "blocklisted", "enabled"])
    assert reached(refresh(old, people("abc", status=["enabled"] * 3)).audience) == "abc"
    old = people("abc", flag="010", consent={"flag": ["0"]})
    assert reached(refresh(old, people("abc", flag="100")).audience) == "bc"
    with pytest.raises(InputError, match="column 'flag'"):
        refresh(old, people("abc", flag="002"))


def test_the_missing_are_not_contacted_unless_the_file_only_adds():
    old, new = people("abc"), people("bd")
    assert reached(merge(old, new, adds=True).audience) == "abcd"
    merged = merge(old, new).audience
    assert reached(merged) == "bd" and len(merged) == 4
    assert reached(merge(merged, people("a"), adds=True).audience) == "abd"


@BOTH
def test_a_no_outlasts_a_file_that_lacks_the_customer(refresh):
    without = refresh(people("ab", "xy", newsletter="ny"), people("b", "y")).audience
    assert reached(refresh(without, people("ab")).audience) == "b"
    assert reached(refresh(without, people("cb", "xy")).audience) == "b"


@BOTH
def test_a_list_finds_a_customer_by_an_earlier_inbox(refresh):
    moved = refresh(people("abc", "xyz"), people("abc", "uvw")).audience
    assert list(listed(moved, pd.Series(["Ex <X@example.com>", "w@example.com"]))) == [True, False, True]


def test_a_customer_export_joins_an_audience_named_by_e_mail():
    old = people([f"{inbox}@example.com" for inbox in "xy"])
    merged = merge(old, people("1234", "zYxx"), np.array([0, 1])).audience
    assert list(merged.ids) == ["x@example.com", "y@example.com", "z@example.com", "4"]
    assert list(merged.contactable) == [True, True, True, False] and list(merged.details.id) == list("3214")
    assert list(find_rows(merged, pd.Series(list("123")))) == [2, 1, 0]
    assert len(merge(merged, people("1234", "zwxx")).audience) == 4


def test_either_file_s_e_mail_column_names_everyone():
    new = Audience.from_frames(pd.DataFrame({"id": ["b", "c"], "Address": ["v@example.com", "w@example.com"]}), "id")
    details = merge(people("ab", "xy"), new, adds=True).audience.details
    assert list(details.email.str[0]) == list(details.Address.str[0]) == list("xvw")


def test_ids_from_another_system_are_not_taken_for_the_same_people():
    merged = merge(people("123", "xyz", newsletter="nyy"), people("1234", "yzwx")).audience
    assert list(merged.details.email.str[0]) == list("xyzw") and merged.ids.is_unique
    assert list(merged.contactable) == [False, True, True, True]


def test_whoever_was_tested_stands_for_a_shared_inbox():
    merged = merge(people("ab", "xy"), people("ab", "yy"), tested=np.array([1])).audience
    assert reached(merged) == "b" and list(find_rows(merged, pd.Series(["y@example.com"]), "email")) == [1]


@BOTH
def test_a_bare_flag_keeps_every_refusal(refresh):
    was = people("abcd", "wxyy", newsletter="nyyy")
    old = Audience(was.ids, was.features, was.graph, was.products, was.details, np.array([0, 0, 1, 0], bool))
    assert reached(refresh(old, people("abcd", "wxyy")).audience) == "c"
    assert reached(refresh(old, people("abcd", "wxyy", newsletter="yyyy")).audience) == "ac"


FILES = st.lists(
    st.tuples(
        st.dictionaries(st.sampled_from("abcde"), st.sampled_from("yn"), min_size=1),
        st.sampled_from([None, "consent_1", "consent_2"]),
        st.booleans(),
    ),
    min_size=2,
    max_size=4,
)


@settings(max_examples=12)
@given(files=FILES, merging=st.booleans())
def test_any_run_of_files_agrees_with_a_plain_record_of_answers(tmp_path_factory, files, merging):
    folder, audience, answers = tmp_path_factory.mktemp("tables"), None, {}
    for step, (said, column, moved) in enumerate(files):
        inboxes = [f"{id}{step * moved}" for id in said]
        new = people(said, inboxes, **({column: said.values()} if column else {}))
        audience = new if audience is None else (merge if merging else supersede)(audience, new).audience
        audience = load_audience(folder, save_audience(folder, audience))
        answers |= {(id, column): answer for id, answer in said.items() if column}
        refused = {id for (id, _), answer in answers.items() if answer == "n"}
        assert reached(audience) == "".join(sorted(set(said) - refused))
