"""An order export as history: what it says of each customer before a moment."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.customers import graph_rows
from engine.data.findings import Findings
from engine.data.history import DERIVED
from engine.data.orders import Orders, last_order, read_orders
from engine.data.windows import latest_traits, with_history
from engine.errors import InputError
from engine.intake.files import Table
from engine.tables.dates import NAT, local, moment


class History(NamedTuple):
    orders: Orders
    zone: str
    cutoff: np.datetime64
    contacts: Table  # the order file's e-mail and consent columns
    traits: pd.DataFrame  # its columns that describe the customer, a row a line

    def describe(self, audience: Audience, rows: np.ndarray, cutoff: np.datetime64) -> Audience:
        """With features from the orders before `cutoff`. `rows` gives each line's customer, or -1."""
        cutoffs = np.full(len(audience), cutoff)
        traits = self.traits.drop(columns=audience.features.columns, errors="ignore")  # a customer file's own win
        if len(traits.columns):
            traits = latest_traits(self.orders, traits, rows, cutoffs)
            audience = replace(audience, features=audience.features.assign(**traits))
        return with_history(audience, self.orders, rows, cutoffs)

    def days(self, before: int) -> int:
        """How long it is. Committed rounds keep their history, so a much shorter one would not compare with that."""
        first = self.orders.table.time.min()
        days = 0 if pd.isna(first) else max(0, (self.cutoff - first).days)
        if days < before / 2:
            raise InputError(
                f"{self.contacts.name} would cut the order history from {before:,} days to {days:,}. "
                "Export the whole history or, if these orders followed a send, add them as results."
            )
        return days

    def latest_lines(self, who: np.ndarray) -> pd.Series:
        """By customer, the first line of their latest order. `who` gives each line's customer, or -1."""
        orders = self.orders.table[["line", "time"]].assign(who=who[self.orders.table.line])
        orders = orders[orders.who >= 0].sort_values("time", kind="stable", na_position="first")
        return orders.drop_duplicates("who", keep="last").set_index("who").line


def read_history(table: Table, start: str | None, findings: Findings) -> History:
    table.need("id")
    zone, traits = table.timezone, table.take_traits(findings)
    orders = read_orders(table.take_orders(), zone, findings)
    if not orders.dated:
        findings.notes.append("The purchases have no dates, so all are taken to be from before the campaign.")
    if start is None and orders.table.time.notna().any():
        cutoff = moment(local(last_order(orders.table.time), zone).date(), zone, days_later=1)
    else:
        cutoff = NAT if start is None else moment(start, zone)
    roles = {name: table.file.roles[name] for name in table.frame}
    return History(orders, zone, cutoff, replace(table, file=replace(table.file, roles=roles)), traits)


def with_earlier_history(audience: Audience, earlier: Audience, rows: np.ndarray, traits: Collection[str]) -> Audience:
    """A new customer file alone must not lose the orders that were loaded with the last one."""
    names = [name for name in earlier.features if name in {*DERIVED, *traits} and name not in audience.features]
    derived = earlier.features[names].reindex(rows).reset_index(drop=True)
    graph = graph_rows(earlier.graph, rows)
    products = {"graph": graph, "products": earlier.products, "product_names": earlier.product_names}
    return replace(audience, features=audience.features.assign(**derived), **products)
