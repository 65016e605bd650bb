"""What decides who may be contacted: each person's inbox, their refusals, and the other names they have had."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.tables.cells import EMAIL, MOST, arrow, as_text, sample, series, words

ADDRESS = r"""[^\s<>()\[\],;:"@]+@[^\s<>()\[\],;:"'@]+\.[\pL\pN-]+"""
SOMEONE_ELSE = re.compile(r"owner|manager|agent|\brep\b|staff|refer|invite|\bby\b|sender|\bfrom\b|store|branch")
UNEXPLAINED = ""  # in place of a column's name, for a refusal whose source was not kept


def _no_names() -> pd.Series:
    return pd.Series([], pd.Index([], dtype=int), dtype="str")


@dataclass(frozen=True, eq=False)
class Contacts:
    """A row a person: an audience's customers in their order, then any whom a replaced list has dropped."""

    inbox: pd.Series  # in lower case; blank without one
    refusals: pd.DataFrame  # for each consent column ever read: who said no there
    absent: np.ndarray  # from the latest customer file
    needs_inbox: np.ndarray  # consent or orders go by e-mail
    main: np.ndarray  # of those who share an inbox, the one row that stands for them
    aliases: pd.Series = field(default_factory=_no_names)  # by person: their other ids and earlier inboxes
    # These two describe the file just read, and are not stored.
    id_name: str = ""
    dismissed: tuple[str, ...] = ()  # columns that the user says are not about consent

    def __len__(self) -> int:
        return len(self.inbox)

    @classmethod
    def of(cls, inbox: pd.Series, refusals: pd.DataFrame, needs_inbox: bool = False) -> "Contacts":
        count = len(inbox)
        return cls(inbox, refusals, np.zeros(count, bool), np.full(count, needs_inbox), np.arange(count)).settled()

    def settled(self, tested: np.ndarray | None = None) -> "Contacts":
        """Choose each inbox's row: whoever was tested, or else the first in the latest file.

        One inbox must not end up in both arms, nor get the offer twice.
        """
        main, codes = np.arange(len(self)), pd.factorize(self.inbox)[0]
        shared = np.flatnonzero((np.bincount(codes + 1)[codes + 1] > 1) & (codes >= 0))
        untested = ~np.isin(shared, [] if tested is None else tested)
        order = shared[np.lexsort((self.absent[shared], untested))]
        main[order] = pd.Series(order).groupby(codes[order]).transform("first")
        return replace(self, main=main)

    @cached_property
    def refused(self) -> np.ndarray:
        """A no holds for the inbox, under whichever id it turns up."""
        own = self.refusals.to_numpy(bool).any(axis=1)
        closed = pd.concat([self.inbox[own], self.aliases[own[self.aliases.index]]])
        return own | among(self.inbox, closed)

    @cached_property
    def reasons(self) -> pd.Categorical:
        """Why each person is not contacted; blank for those who may be contacted."""
        obstacles = {
            "no consent": self.refusals.to_numpy(bool).any(axis=1),
            "not in the latest file": np.bincount(self.main, ~self.absent)[self.main] == 0,
            "shares an e-mail with another customer": self.refused | (self.main != np.arange(len(self))),
            "no e-mail": self.needs_inbox & self.inbox.isna().to_numpy(),
        }
        codes = np.select(list(obstacles.values()), range(len(obstacles)), -1)
        return pd.Categorical.from_codes(codes, list(obstacles))

    @property
    def columns(self) -> list[str]:
        return [name for name in self.refusals if name != UNEXPLAINED]


def among(names: pd.Series, known: pd.Series) -> np.ndarray:
    """`isin` for text, without pandas' loop over `known`. A blank is among none."""
    return pc.is_in(arrow(names), arrow(known).combine_chunks(), skip_nulls=True).to_numpy()


def inboxes(column: pd.Series) -> pd.Series:
    """The address in each cell, be it bare, `Name <address>` or `mailto:`. Blank where there is none."""
    text = pc.utf8_lower(arrow(as_text(column)))
    if not pc.all(pc.match_substring_regex(text, f"^{ADDRESS}$")).as_py():  # matching is quicker than extracting
        text = pc.extract_regex(text, rf"(?:.*<)?['.]*(?P<address>{ADDRESS})").flatten()[0]
    return series(text, column)


def addresses_in(column: pd.Series) -> pd.Series:
    """Every address in the column, under its cell's index. A cell may list several."""
    text = as_text(column)
    if (several := text.str.count("@") > 1).any():
        text = pd.concat([text[~several], text[several].str.split(r"[\s,;]+").explode().astype("str")])
    return inboxes(text).dropna()


def holds_inboxes(column: pd.Series) -> bool:
    return bool(sample(column).str.fullmatch(rf"{EMAIL}|.*<{EMAIL}>").mean() > MOST)


def inbox_column(frame: pd.DataFrame) -> str | None:
    """The customers' own e-mail, as against their account manager's."""
    names = [name for name in frame if not SOMEONE_ELSE.search(words(name)) and holds_inboxes(frame[name])]
    return max(names, key=lambda name: frame[name].count(), default=None)


def own_inboxes(ids: pd.Index, details: pd.DataFrame, email: str | None) -> pd.Series:
    """From the e-mail column or, without one, from ids that are e-mails."""
    column = pd.Series(ids) if email is None else details[email]
    found = inboxes(column) if email is not None or holds_inboxes(column) else pd.Series(None, column.index, "str")
    return pd.Series(found.array)
