"""Find the columns that speak of permission or deliverability. Each is applied, or raises a question."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data import consent_words as known
from engine.data.consent_columns import (
    FEW,
    NO,
    Reading,
    Says,
    channel_of,
    label_of,
    meanings,
    read,
    read_permissions,
    sense_of,
)
from engine.data.contacts import among
from engine.tables.cells import Question, cell, distinct, fold, pick, spread

# By column: the values that mean yes, True to have them guessed, or None if it is not about consent.
Answers = Mapping[str, Collection[object] | bool | None]


class Consent(NamedTuple):
    """What a table's columns say of who may be contacted."""

    columns: dict[str, Reading]
    other_channels: list[str]
    dismissed: list[str]  # by the user

    def sure_of(self, features: Collection[object]) -> "Consent":
        """Whoever calls a doubtful column a feature has said that it is not about consent."""
        doubtful = [name for name, reading in self.columns.items() if name in features and not reading.sure]
        columns = {name: reading for name, reading in self.columns.items() if name not in doubtful}
        return Consent(columns, self.other_channels, self.dismissed + doubtful)

    def refusals(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Who says no, by column. A column that could be read in two ways stops here."""
        refused = {name: ~agreed(frame[name], reading.yes) for name, reading in self.columns.items()}
        for name, no in refused.items():
            if not self.columns[name].sure:
                raise question(frame[name], no)
        return pd.DataFrame(refused, pd.RangeIndex(len(frame)))


def screen(frame: pd.DataFrame, answers: Answers | None = None, skip: Collection[object] = ()) -> Consent:
    """The columns in `answers` are read as stated, and all others but `skip` by their names and values."""
    answers = {pick(frame, name).name: None if yes is False else yes for name, yes in (answers or {}).items()}
    stated = {name: _stated(frame[name], yes) for name, yes in answers.items() if yes is not None}
    others = (column for name, column in frame.items() if name not in answers and name not in skip)
    found = {column.name: reading for column in others if (reading := read(column))}
    channels = {None, "e-mail", *map(channel_of, stated)}
    elsewhere = [name for name in found if channel_of(name) not in channels]
    deciding = [name for name, reading in found.items() if not reading.minor and name not in elsewhere]
    if not stated and all(known.DELIVERY.search(label_of(name)) for name in deciding):
        elsewhere = []  # nothing else says who agreed
    if stated or any(found[name].sure and sense_of(name) != "refusal" for name in deciding):
        found = {name: reading for name, reading in found.items() if not reading.minor}
    found = stated | {name: reading for name, reading in found.items() if name not in elsewhere}
    dismissed = [name for name, yes in answers.items() if yes is None]
    return Consent({name: found[name] for name in frame if name in found}, elsewhere, dismissed)


def read_as_before(column: pd.Series, earlier: pd.Series, refused: np.ndarray) -> np.ndarray:
    """Who says no, going by who was `refused` for which of the column's `earlier` values."""

    def kinds(says: pd.Series) -> pd.Series:
        """Spellings of yes, no and blank count as one value each, and so do all dates."""
        alike = says.isin((Says.TRUE, Says.FALSE, Says.BLANK, Says.DATE))
        return fold(says.index.to_series().astype("str")).mask(alike, says.map(str))

    says = meanings(column)
    now, no, yes = kinds(says), kinds(meanings(earlier[refused])), kinds(meanings(earlier[~refused]))
    unseen = ~now.isin([*no, *yes]) & ~says.isin((Says.AGREES, Says.ON))
    if unseen.any() and len(says) <= FEW:
        raise question(column, agreed(column, says.index[unseen]))
    return agreed(column, says.index[now.isin(no)])


def agreed(column: pd.Series, yes: Collection[object]) -> np.ndarray:
    codes, values = distinct(column)
    wanted = fold(pd.Series(_texts(yes), dtype="str"))
    return spread(among(fold(values), wanted), codes, (wanted == "").any())


def question(column: pd.Series, where: np.ndarray) -> Question:
    return Question(
        f"{cell(column, where if where.any() else ~where)} may mean that this customer must not be contacted. Say "
        "which of the column's values mean yes, or that it is not about consent.",
        "consent",
    )


def _stated(column: pd.Series, yes: Collection[object] | bool) -> Reading:
    """Values that let nobody through are more likely mistyped than meant."""
    if isinstance(yes, bool):
        yes, sure, _ = read(column) or read_permissions(meanings(column))
        if not sure and (everyone := agreed(column, yes)).all():  # codes that no guess can tell apart
            raise question(column, everyone)
    if len(column) and not agreed(column, yes).any() and not set(meanings(column)) <= NO:
        raise Question(
            f"{cell(column, np.ones(1, bool))} and every other value there counts as no consent, so nobody could be "
            "contacted. Say which values mean yes.",
            "consent",
        )
    return Reading(_texts(yes))


def _texts(values: Collection[object]) -> list[str]:
    return [str(value).strip() for value in ([values] if isinstance(values, str) else values)]
