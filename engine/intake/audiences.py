"""From mapped files to an audience and a past campaign. Nothing here writes to the workspace."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.audience import Audience
from engine.data.consent import guess_yes, opt_out_columns
from engine.data.customers import sort_out
from engine.data.findings import Findings
from engine.data.history import DERIVED, RECENCY
from engine.data.identifiers import keys, positions
from engine.data.kinds import KINDS
from engine.data.orders import Orders
from engine.data.outcomes import read_probability
from engine.data.refresh import refresh
from engine.data.roles import guess_arms
from engine.errors import InputError
from engine.intake.files import SHOWN_VALUES, Table
from engine.tables.cells import Question, as_text, distinct, fold, spread, words
from engine.tables.numbers import require_numbers
from engine.tables.origin import origin, with_origin

NOBODY = re.compile(r"0+|-1|guest|gast|anonymous|unknown|(walk.?in|cash)( customer| sale)?", re.IGNORECASE)
RUNNING_TOTAL = re.compile(r"total (spent|spend|orders|revenue)|lifetime|\b(c?ltv|clv)\b|last (order|purchase)")


def read_customers(table: Table, findings: Findings, need_email: bool = False) -> tuple[Audience, np.ndarray]:
    """The audience, and each customer's position in the file."""
    ids, email, answers = (table.column(role) for role in ("id", "email", "consent"))
    kinds = {name: role if role in KINDS else "detail" for name, role in table.file.roles.items()}
    names = [name for name, role in table.file.roles.items() if role in (*KINDS, "id", "email", "consent")]
    consent = {}
    if answers is not None:
        consent[str(answers.name)] = guess_yes(answers) if table.file.yes is None else table.file.yes
        need_email |= "mail" in words(answers.name)
    for name in opt_out_columns(table.frame[[name for name in names if table.file.roles[name] == "detail"]]):
        consent[name] = guess_yes(table.frame[name])
        findings.notes.append(f"{table.name}: opt-outs in '{name}' count too. To ignore them, leave the column unused.")
    found = sort_out(
        table.frame[names],
        None if ids is None else str(ids.name),
        {name: kinds[name] for name in names},
        consent,
        findings,
        bool(table.file.keep_first),
    )
    label = (table.frame.iloc[:, 0] if ids is None else ids).iloc[found.kept]
    contactable = found.contactable
    findings.leave_out(label, ~contactable, "not contacted: no consent")
    if email is not None:
        # One inbox must not end up in both arms, nor get the offer through a twin of someone who opted out.
        codes, _ = distinct(keys(email.iloc[found.kept], check=False))
        refused = np.bincount(codes + 1, ~contactable)[codes + 1] > 0
        twin = (codes >= 0) & (pd.Series(codes).duplicated().to_numpy() | refused)
        findings.leave_out(label, contactable & twin, "not contacted: shares an e-mail with another customer")
        findings.leave_out(label, contactable & (codes < 0) & need_email, "not contacted: no e-mail")
        contactable = contactable & ~twin & ~((codes < 0) & need_email)
    return Audience.without_purchases(found.ids, found.features, found.details, contactable), found.kept


def without_running_totals(audience: Audience, findings: Findings) -> Audience:
    """Totals as of export day include what a past campaign's customers did after its send."""
    names = [n for n in audience.features if RUNNING_TOTAL.search(words(n)) and n != RECENCY]
    if names:
        findings.notes.append(
            f"Left out of the model: {', '.join(names)}. Totals as of export day may include orders from after the "
            "past campaign, and would give its results away."
        )
    return replace(audience, features=audience.features.drop(columns=names))


def from_buyers(
    history: Orders, contacts: Table, cutoff: np.datetime64, past: Table | None, findings: Findings
) -> Audience:
    """An audience from orders alone, each customer with the e-mail and consent of their latest order.

    Someone whose first order came after the cutoff was not yet a customer.
    """
    orders = history.table[["line", "time"]].assign(who=history.customers.cat.codes.to_numpy()[history.table.line])
    known = orders.who[orders.time < cutoff] if history.dated else orders.who
    orders = orders[(orders.who >= 0) & orders.who.isin(known)]
    if orders.empty:
        raise InputError("No order with a customer is from before the campaign's start. Check the start date.")
    # A till books all unnamed buyers under one stand-in, which then has the most orders.
    most = orders.who.value_counts()
    busiest = str(history.customers.cat.categories[most.index[0]])
    if len(most) > 1 and most.iloc[0] > most.iloc[1] and NOBODY.fullmatch(busiest):
        findings.notes.append(f"{contacts.name}: '{busiest}' is taken for unnamed buyers, not for one customer.")
        orders = orders[orders.who != most.index[0]]
    lines = orders.sort_values("time", kind="stable", na_position="first").drop_duplicates("who", keep="last").line
    name = str(history.customers.name)
    frame = contacts.frame.iloc[lines].assign(**{name: as_text(history.customers.iloc[lines])})
    if past is not None:  # those who never bought belong to the past campaign as much as those who did
        others = as_text(past.need("id")).dropna()
        new = (positions(others, others) == np.arange(len(others))) & (positions(others, frame[name]) < 0)
        frame = pd.concat([frame, others[new].to_frame(name)])
    frame = with_origin(frame.sort_values(name), origin(contacts.frame))
    file = replace(contacts.file, roles=contacts.file.roles | {name: "id"})
    return read_customers(replace(contacts, frame=frame, file=file), findings)[0]


def with_earlier_history(audience: Audience, earlier: Audience, from_history: set[str]) -> Audience:
    """A new customer file alone must not lose the orders that were loaded with the last one."""
    rows = positions(pd.Series(audience.ids), pd.Series(earlier.ids))
    if rows.max() < 0:
        return audience
    names = [name for name in earlier.features if name in DERIVED | from_history.difference(audience.features)]
    derived = earlier.features[names].reindex(rows).reset_index(drop=True)
    graph = sparse.vstack([earlier.graph, sparse.csr_array((1, len(earlier.products)), dtype=np.float32)], "csr")[rows]
    return replace(audience, features=audience.features.assign(**derived), graph=graph, products=earlier.products)


def with_own_features(audience: Audience, past: Table, findings: Findings) -> tuple[Audience, np.ndarray]:
    """Add a past campaign that describes its customers as they were then, and give each of its rows' customer.

    Those who are not on the list only teach the model.
    """
    then, kept = read_customers(past, findings)
    ids = pd.Series(then.ids if past.column("id") is not None else "past-" + then.ids)
    if past.column("id") is not None:
        matched = int((positions(ids, pd.Series(audience.ids)) >= 0).sum())
        findings.matches.append({"file": past.name, "on": "id", "rows": len(ids), "matched": matched})
    then = replace(then, ids=pd.Index(ids), features=then.features.filter(list(audience.features)))
    joined = refresh(audience, then, np.zeros(0, int))
    contactable = np.append(audience.contactable, np.zeros(len(joined) - len(audience), bool))
    if added := len(joined) - len(audience):
        findings.notes.append(
            f"{past.name}: {added:,} customers are not on your list. They teach the model, and are never contacted."
        )
    rows = np.full(len(past.frame), -1)
    rows[kept] = positions(ids, pd.Series(joined.ids))
    return replace(joined, contactable=contactable, details=audience.details.reindex(range(len(joined)))), rows


def read_arms(table: Table, rows: np.ndarray, findings: Findings) -> pd.DataFrame:
    """A row for each of the file's: `row` (-1 if left out), `treated`, and `outcome` and `probability` where given."""
    arm = table.need("arm")
    codes, values = distinct(arm)
    control, offer = table.file.control, table.file.offer
    control = guess_arms(arm)[0] if control is None else control
    held = _is(values, control)
    if offer is None and fold(values[~held]).nunique() == 1:
        offer = values[~held].iloc[0]
    offered = _is(values, offer) & ~held
    if not held.any() or not offered.any():
        raise Question(
            f"{table.name}, column '{arm.name}' has the groups {', '.join(map(repr, values[:SHOWN_VALUES]))}. Say "
            "which one is the hold-out and which one offer to study.",
            "offer",
        )
    findings.leave_out(arm, (rows >= 0) & spread(~held & ~offered, codes, False), "past campaign: another group")
    rows = np.where(spread(held | offered, codes, False), rows, -1)
    past = pd.DataFrame({"row": rows, "treated": spread(offered, codes, False)})
    if (outcome := table.column("outcome")) is not None:
        past["outcome"] = require_numbers(outcome.where(rows >= 0))
        findings.leave_out(arm, (rows >= 0) & past.outcome.isna().to_numpy(), "past campaign: no result")
        if past.outcome.isna().all():
            raise InputError(f"{table.name}, column '{outcome.name}' has no results for these two groups.")
    if (chance := table.column("probability")) is not None:
        past["probability"] = read_probability(chance, rows >= 0)
    return past


def _is(values: pd.Series, wanted: object) -> np.ndarray:
    return fold(values).isin(fold(as_text(pd.Series([wanted], dtype=object)).dropna())).to_numpy()
