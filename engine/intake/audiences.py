"""From mapped files to an audience. Nothing here writes to the workspace."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.customers import sort_out
from engine.data.findings import Findings
from engine.data.kinds import KINDS
from engine.errors import InputError
from engine.intake.files import Table
from engine.intake.histories import History
from engine.tables.cells import as_text, words
from engine.tables.origin import origin, with_origin

NOBODY = re.compile(r"0+|-1|guest|gast|anonymous|unknown|(walk.?in|cash)( customer| sale)?", re.IGNORECASE)


def read_customers(table: Table, findings: Findings, orders_by_email: bool = False) -> Audience:
    ids, email, roles = table.column("id"), table.column("email"), table.file.roles
    names = [name for name in roles if roles[name] in (*KINDS, "id", "email") or name in table.consent.columns]
    by_email = orders_by_email or any("mail" in words(name) for name in table.consent.columns)
    found = sort_out(
        table.frame[names],
        None if ids is None else str(ids.name),
        {name: roles[name] if roles[name] in KINDS else "detail" for name in names},
        table.consent,
        findings,
        keep_first=bool(table.file.keep_first),
        email=None if email is None else str(email.name),
        needs_inbox=email is not None and by_email,
    )
    label, reasons = (table.frame.iloc[:, 0] if ids is None else ids).iloc[found.kept], found.contacts.reasons
    for reason in reasons.categories:
        findings.leave_out(label, reasons == reason, f"not contacted: {reason}")
    return Audience.of(found)


def from_buyers(history: History, findings: Findings) -> Audience:
    """An audience from orders alone, each customer with the e-mail and consent of their latest order.

    Someone whose first order came after the cutoff was not yet a customer.
    """
    orders, contacts = history.orders, history.contacts
    who = orders.customers.cat.codes.to_numpy()
    buyer = who[orders.table.line]
    known = np.unique(buyer[(buyer >= 0) & (orders.table.time < history.cutoff if orders.dated else True)])
    if not len(known):
        raise InputError("No order with a customer is from before the campaign's start. Check the start date.")
    # A till books all unnamed buyers under one stand-in, which then has the most orders.
    counts = np.bincount(buyer[buyer >= 0])[known]
    busiest = str(orders.customers.cat.categories[known[counts.argmax()]])
    if len(known) > 1 and (counts == counts.max()).sum() == 1 and NOBODY.fullmatch(busiest):
        findings.notes.append(f"{contacts.name}: '{busiest}' is taken for unnamed buyers, not for one customer.")
        known = np.delete(known, counts.argmax())
    lines, name = history.latest_lines(who)[known], str(orders.customers.name)
    frame = contacts.frame.iloc[lines].assign(**{name: as_text(orders.customers.iloc[lines])})
    frame = with_origin(frame.sort_values(name), origin(contacts.frame))
    file = replace(contacts.file, roles=contacts.file.roles | {name: "id"})
    return read_customers(replace(contacts, frame=frame, file=file), findings)


def with_refusals(audience: Audience, refusals: pd.DataFrame, rows: np.ndarray) -> Audience:
    """With what another file says of the customers in these `rows`, in the consent columns that theirs lacks."""
    people, own = audience.people, set(map(words, audience.details))
    columns = {}
    for name, no in refusals.items():
        if words(name) not in own:
            columns[name] = np.array(people.refusals.get(name, np.zeros(len(people), bool)))
            columns[name][rows[rows >= 0]] = no[rows >= 0]
    return audience.reaching(replace(people, refusals=people.refusals.assign(**columns))) if columns else audience
