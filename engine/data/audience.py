"""The customers of a campaign: who they are, what is known of them, and what they bought."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.consent import Answers, Consent, screen
from engine.data.contacts import UNEXPLAINED, Contacts, inbox_column, own_inboxes
from engine.data.customers import Customers, check_customers, purchase_graph, sort_out
from engine.data.embedding import embed
from engine.data.encoding import Encoded, encode
from engine.data.findings import Findings
from engine.data.identifiers import locate
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import check_frame, file_name, pick


@dataclass(frozen=True, eq=False)
class Audience:
    """Everything is aligned by position; a customer's position is their `row` throughout the engine."""

    ids: pd.Index  # unique text
    features: pd.DataFrame  # float, category or datetime columns, blanks allowed
    graph: sparse.csr_array  # customers x products, float32, 1 where bought; no columns without purchases
    products: pd.Index
    details: pd.DataFrame  # text columns that no model sees, for matching and exports
    contactable: np.ndarray
    contacts: Contacts | None = None  # why; read it through `people`
    product_names: Mapping[str, str] = field(default_factory=dict)  # descriptions, by product

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def from_frames(
        cls,
        customers: pd.DataFrame,
        id_column: str | None = None,
        purchases: pd.DataFrame | None = None,
        product_column: str | None = None,
        *,
        leave_out: Collection[str] = (),
        kinds: Mapping[str, str] | None = None,
        consent: Answers | None = None,
    ) -> "Audience":
        """An audience from text or typed frames. Without an id column, customers are numbered from 1.

        Every other column is a feature, unless it is in `leave_out` or looks like an id, a name or free text. `kinds`
        overrides the guess for a column: "number", "category", "date" or "detail". A column that may speak of consent
        or bounces is applied, or refused with a question. `consent` answers for a column, with the values that mean
        yes, True to have them guessed, or None if it is about something else.
        `consent={}` says that no column is about consent.
        """
        check_frame(customers, "The customers")
        check_customers(customers)
        stated = Consent({}, [], []) if consent == {} else screen(customers, consent, skip=[id_column])
        findings = Findings()
        features = [pick(customers, name).name for name, kind in (kinds or {}).items() if kind != "detail"]
        kinds = {**(kinds or {}), **dict.fromkeys([leave_out] if isinstance(leave_out, str) else leave_out, "detail")}
        audience = cls.of(sort_out(customers, id_column, kinds, stated.sure_of(features), findings))
        for note in findings.lines():
            warnings.warn(note, stacklevel=2)
        if purchases is None:
            return audience
        if id_column is None or product_column is None:
            raise InputError("Purchases need an id column, shared with the customers, and a product column.")
        check_frame(purchases, "The purchases")
        limits.check_shape(file_name(purchases), *purchases.shape)
        rows, bought = locate(pick(purchases, id_column), pd.Series(audience.ids)), pick(purchases, product_column)
        graph, products = purchase_graph(rows, bought, len(audience))
        return replace(audience, graph=graph, products=products)

    @classmethod
    def of(cls, found: Customers) -> "Audience":
        nobody = np.zeros(len(found.ids), bool)
        return cls.without_purchases(found.ids, found.features, found.details, nobody).reaching(found.contacts)

    @classmethod
    def without_purchases(
        cls, ids: pd.Index, features: pd.DataFrame, details: pd.DataFrame, contactable: np.ndarray
    ) -> "Audience":
        graph = sparse.csr_array((len(ids), 0), dtype=np.float32)
        return cls(ids, features, graph, pd.Index([], dtype=str), details, contactable)

    @classmethod
    def from_arrays(cls, x: np.ndarray | pd.DataFrame, graph: sparse.sparray | None = None) -> "Audience":
        """An audience of numbered customers, for simulations. A frame's columns must already be typed."""
        features = pd.DataFrame(x).reset_index(drop=True).rename(columns=lambda c: f"x{c + 1}" if type(c) is int else c)
        count = len(features)
        graph = sparse.csr_array((count, 0) if graph is None else graph, dtype=np.float32)
        ids, products = (pd.RangeIndex(size).astype(str) for size in graph.shape)
        return cls(ids, features, graph, products, pd.DataFrame(index=features.index), np.ones(count, bool))

    def reaching(self, contacts: Contacts) -> "Audience":
        return replace(self, contactable=pd.isna(contacts.reasons)[: len(self)], contacts=contacts)

    @cached_property
    def people(self) -> Contacts:
        """`contacts`, which account for every False in `contactable` even where only that flag was given."""
        contacts = self.contacts
        if contacts is None:
            found = screen(self.details).columns if not self.contactable.all() else {}
            said = Consent({name: reading._replace(sure=True) for name, reading in found.items()}, [], [])
            refusals = said.refusals(self.details).where(pd.Series(~self.contactable), False, axis=0)
            contacts = Contacts.of(own_inboxes(self.ids, self.details, inbox_column(self.details)), refusals)
        unexplained = pd.isna(contacts.reasons)
        unexplained[: len(self)] &= ~self.contactable
        unexplained[len(self) :] = False
        if not unexplained.any():
            return contacts
        unexplained |= contacts.refusals.get(UNEXPLAINED, False)
        return replace(contacts, refusals=contacts.refusals.assign(**{UNEXPLAINED: unexplained}))

    @cached_property
    def encoded(self) -> Encoded:
        return encode(self.features)

    @property
    def x(self) -> np.ndarray:
        """The features as a float32 matrix without blanks, at least one column wide."""
        return self.encoded.values

    @cached_property
    def embedding(self) -> np.ndarray:
        """A few columns that sum up each customer's purchases; none without purchases."""
        return embed(self.graph)

    def product_labels(self, columns: np.ndarray) -> list[str]:
        """These columns of the graph as a person knows them: by description, or else by code."""
        return [self.product_names.get(product, str(product)) for product in self.products[columns]]

    @property
    def degree(self) -> np.ndarray:
        """How many different products each customer bought."""
        return np.diff(self.graph.indptr)


def check_audience(audience: object) -> None:
    if not isinstance(audience, Audience):
        raise InputError("Make the customers into an Audience first, with Audience.from_frames.")
