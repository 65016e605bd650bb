"""Bring an audience up to date from a newer customer file."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.audience import Audience
from engine.data.consent import read_as_before
from engine.data.contacts import Contacts, among, inbox_column
from engine.data.identifiers import holds_emails, keys
from engine.data.matching import same_people
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import as_text, words

NOBODY = np.zeros(0, int)


class Refreshed(NamedTuple):
    audience: Audience
    before: np.ndarray  # each customer's row in the earlier audience, or -1


def merge(old: Audience, new: Audience, tested: np.ndarray = NOBODY, adds: bool = False) -> Refreshed:
    """Everyone keeps their row and id, and newcomers follow. Columns that `new` lacks stay as they were.

    Customers whom it lacks are no longer contacted, unless it only `adds`.
    """
    new = _with_earlier_consent(new, old)
    people = same_people(old, new)
    joined = (people < 0) | (people >= len(old))
    count = len(old) + int(joined.sum())
    limits.check("The refreshed list", count, limits.CUSTOMERS, "customers")
    rows = np.where(joined, len(old) + np.cumsum(joined) - 1, people)
    source = np.full(count, -1)  # each customer's row in `new`
    source[rows] = np.arange(len(new))
    latest = np.where(source < 0, np.arange(count), len(old) + source)  # and in `old` and `new` stacked
    ids = old.ids.append(_free_ids(old, new, joined))

    earlier, details = _details(old, new, renamed=bool((ids[rows] != new.ids).any()))
    features = _columns(old.features, _named_like(new.features, old.features), latest)
    # A whole newer file says which columns are features. A few added rows are too few to tell by.
    demoted = [name for name in details if name in new.people.columns or (not adds and details[name].count())]
    features = features.drop(columns=demoted, errors="ignore")
    details = _columns(earlier, details, latest).drop(columns=features.columns, errors="ignore")
    products = old.products.union(new.products)
    graph = sparse.vstack([_widen(old, products), _widen(new, products)], format="csr")
    bought = latest if len(new.products) else np.r_[np.arange(len(old)), latest[len(old) :]]
    contacts = _contacts(old, new, ids, np.r_[np.arange(len(old)), people[joined]], source, adds).settled(tested)
    names = {**old.product_names, **new.product_names}
    merged = Audience(ids, features, graph[bought], products, details, old.contactable, None, names).reaching(contacts)
    return Refreshed(merged, np.r_[np.arange(len(old)), np.full(count - len(old), -1)])


def supersede(old: Audience, new: Audience) -> Refreshed:
    """`new` in place of `old`, of which only the refusals and people's earlier names are kept."""
    new = _with_earlier_consent(new, old)
    people = same_people(old, new)
    contacts = _contacts(old, new, new.ids, people, np.arange(len(new)), adds=False)
    contacts = contacts.settled(np.unique(new.people.main[: len(new)]))
    return Refreshed(new.reaching(contacts), np.where(people < len(old), people, -1))


def _details(old: Audience, new: Audience, renamed: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both sets of details, such that a list can name everyone by either's e-mail column, or by the newer ids."""
    earlier, details = old.details, _named_like(new.details, old.details)
    was, now = inbox_column(earlier), inbox_column(details)
    if now and now not in earlier:
        earlier = earlier.assign(**{now: old.people.inbox[: len(old)]})
    if now and was and was not in details:
        details = details.assign(**{was: details[now]})
    if renamed and (name := new.people.id_name) and name not in details:
        details = details.assign(**{name: new.ids.array})
    return earlier, details


def _contacts(
    old: Audience, new: Audience, ids: pd.Index, people: np.ndarray, source: np.ndarray, adds: bool
) -> Contacts:
    """For the customers `ids`, who are these `people` of `old` and these rows of `new` (-1 for none)."""
    was, now = old.people, new.people
    dropped = np.flatnonzero(np.bincount(people + 1, minlength=len(was) + 1)[1:] == 0)
    people, source = np.r_[people, dropped], np.r_[source, np.full(len(dropped), -1)]
    known, present = people >= 0, source >= 0

    def latest(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.where(present, after[source], before[people])

    # A newer yes lifts only a no from that same column.
    dismissed = set(map(words, now.dismissed))
    refusals = {
        name: known & no.to_numpy()[people] for name, no in was.refusals.items() if words(name) not in dismissed
    }
    stated = set(map(words, new.details))  # its other refusals are themselves carried over, and lift nothing
    for name, no in _named_like(now.refusals, was.refusals).items():
        stands = refusals.get(name, False) & ~(present & (words(name) in stated))
        refusals[name] = stands | (present & no.to_numpy()[source])
    earlier = _take(was.inbox, people)
    inbox = earlier.mask(present, _take(now.inbox, source)) if now.inbox.count() else earlier

    own = _take(keys(pd.Series(ids), check=False), np.arange(len(people)))
    names = [_take(keys(pd.Series(a.ids), check=False), rows) for a, rows in ((old, people), (new, source))]
    aliases = [name[name.notna() & (name != own)] for name in names] + [earlier[earlier.notna() & (earlier != inbox)]]
    aliases += [_moved(was.aliases, people), _moved(now.aliases, source)]
    return Contacts(
        inbox,
        pd.DataFrame(refusals, inbox.index),
        latest(was.absent | (not adds), now.absent),
        (known & was.needs_inbox[people]) | (present & now.needs_inbox[source]),
        np.arange(len(people)),
        pd.concat(aliases).rename("name").reset_index().drop_duplicates().set_index("index")["name"],
    )


def _with_earlier_consent(new: Audience, old: Audience) -> Audience:
    """A column that once held consent still does, though this time neither its name nor its values show it."""
    settled = {words(name) for name in (*new.people.refusals, *new.people.dismissed)}
    unread = {words(name): name for name in old.people.columns if words(name) not in settled and name in old.details}
    for name, column in [*new.features.items(), *new.details.items()]:
        if earlier := unread.get(words(name)):
            no = read_as_before(column, old.details[earlier], old.people.refusals[earlier].to_numpy()[: len(old)])
            refusals = new.people.refusals.assign(**{name: pd.Series(no).reindex(new.people.inbox.index, fill_value=0)})
            details = new.details.assign(**{name: as_text(column)})
            new = replace(new, features=new.features.drop(columns=name, errors="ignore"), details=details)
            new = new.reaching(replace(new.people, refusals=refusals.astype(bool)))
    return new


def _free_ids(old: Audience, new: Audience, joined: np.ndarray) -> pd.Index:
    """Newcomers are named as the others are, and never by an id that is taken."""
    ids, inbox = (pd.Series(values[joined]) for values in (new.ids.array, new.people.inbox.array[: len(new)]))
    taken = keys(pd.Series(old.ids), check=False)
    by_inbox = among(keys(ids, check=False), taken) | (holds_emails(taken) and not holds_emails(ids))
    ids = ids.mask(by_inbox & inbox.notna() & ~inbox.duplicated() & ~among(inbox, taken), inbox)
    clash = among(keys(ids, check=False), taken) | ids.duplicated()
    return pd.Index(ids.mask(clash, ids + " #" + as_text(pd.Series(len(old) + 1 + ids.index))).array)


def _take(column: pd.Series, rows: np.ndarray) -> pd.Series:
    """Blank where there is no such row."""
    return pd.Series(column.array.take(np.where(rows < len(column), rows, -1), allow_fill=True))


def _moved(aliases: pd.Series, people: np.ndarray) -> pd.Series:
    """Indexed by where each person now stands in `people`."""
    places = np.flatnonzero(np.isin(people, aliases.index))
    moved = aliases[aliases.index.isin(people)]
    return moved.set_axis(places[pd.Index(people[places]).get_indexer(moved.index)])


def _named_like(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    names = {words(name): name for name in old if name not in new}
    return new.rename(columns=lambda name: name if name in old else names.pop(words(name), name))


def _columns(old: pd.DataFrame, new: pd.DataFrame, source: np.ndarray) -> pd.DataFrame:
    columns = {name: _column(old, new, name, source) for name in dict.fromkeys([*old, *new])}
    return pd.DataFrame(columns, pd.RangeIndex(len(source)))


def _column(old: pd.DataFrame, new: pd.DataFrame, name: str, source: np.ndarray) -> pd.Series:
    if name not in new:
        return old[name].reindex(range(len(source)))
    after = new[name]
    before = old[name] if name in old else after.iloc[:0].reindex(old.index)
    if isinstance(before.dtype, pd.CategoricalDtype) and isinstance(after.dtype, pd.CategoricalDtype):
        levels = after.cat.categories.union(before.cat.categories, sort=False)
        before, after = (column.cat.set_categories(levels) for column in (before, after))
    elif before.dtype.kind != after.dtype.kind:
        raise InputError(
            f"Column '{name}' holds another kind of value than in the earlier customer file. Give it the kind that "
            "it had (number, category or date), or leave it out."
        )
    return pd.concat([before, after], ignore_index=True).take(source).reset_index(drop=True)


def _widen(audience: Audience, products: pd.Index) -> sparse.csr_array:
    graph, columns = audience.graph, products.get_indexer(audience.products).astype(np.int32)
    return sparse.csr_array((graph.data, columns[graph.indices], graph.indptr), (len(audience), len(products)))
