"""Find the columns that speak of permission or deliverability. Each is applied, or raises a question."""

import re
from collections.abc import Collection, Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.data import consent_words as known
from engine.data.contacts import holds_inboxes
from engine.tables.cells import BLANKS, Question, arrow, cell, distinct, fold, pick, sample, series, spread, words
from engine.tables.dates import DATE, NO_DATE

# By column: the values that mean yes, True to have them guessed, or None if it is not about consent.
Answers = Mapping[str, Collection[object] | bool | None]
Sense = Literal["refusal", "maybe refusal", "permission", "setting", "topic", "status", "remarks", None]
FEW = 30  # a column with more different values holds tags or notes, and nobody can be asked about each
IDS_FROM = 100  # a sample this large with no repeats holds ids, names or addresses


class Says(Enum):
    BLANK = auto()
    TRUE = auto()
    FALSE = auto()
    AGREES = auto()  # "subscribed": plain under any header
    REFUSES = auto()  # "opted out": likewise
    ON = auto()  # "active"
    OFF = auto()  # "disabled"
    IDLE = auto()  # "inactive", which is more often said of buying than of mail
    STAGE = auto()  # "lapsed", "gold"
    DATE = auto()
    NUMBER = auto()
    OTHER = auto()


YES = {Says.TRUE, Says.AGREES, Says.ON}
NO = {Says.FALSE, Says.REFUSES, Says.OFF, Says.IDLE}
UNKNOWN = {Says.STAGE, Says.DATE, Says.NUMBER, Says.OTHER}


class Reading(NamedTuple):
    yes: list[str]  # "" is a blank; any other value means no
    sure: bool = True  # otherwise `yes` is only a suggestion
    minor: bool = False  # a sign-up date or an empty column: it matters only where nothing else gives consent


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
    channels = {_channel(name) for name in stated} - {None} or {"e-mail"}
    elsewhere = [name for name in found if _channel(name) not in (None, *channels)]
    deciding = [name for name, reading in found.items() if not reading.minor and name not in elsewhere]
    if not stated and all(known.DELIVERY.search(_label(name)) for name in deciding):
        elsewhere = []  # nothing else says who agreed
    if stated or any(_sense(name) not in ("refusal", "maybe refusal") for name in deciding):
        found = {name: reading for name, reading in found.items() if not reading.minor}
    found = stated | {name: reading for name, reading in found.items() if name not in elsewhere}
    dismissed = [name for name, yes in answers.items() if yes is None]
    return Consent({name: found[name] for name in frame if name in found}, elsewhere, dismissed)


def read(column: pd.Series) -> Reading | None:
    """How a column reads as consent, or None if it is plainly about something else."""
    sense = _sense(column.name)
    if (sense is None and not _may_hold_words(column)) or holds_inboxes(column):
        return None
    says = meanings(column)
    seen = set(says)
    if sense in ("refusal", "maybe refusal"):
        counts = Says.NUMBER in seen and known.VISITS.match(_label(column.name))
        return _read_refusals(says, sure=sense == "refusal" and not counts)
    if sense == "permission":
        return _read_permissions(says)
    if Says.REFUSES in seen or (Says.AGREES in seen and len(says) <= FEW):
        return _read_statements(says, named=sense is not None)
    if not _doubtful(says, sense, _label(column.name)):
        return None
    only_yes = seen & YES and (sense in ("setting", "topic") or not seen & UNKNOWN)
    return Reading(_values(says, YES if only_yes else set(Says) - NO), sure=False)


def states_consent(name: object) -> bool:
    return _sense(name) in ("refusal", "permission")


def names_consent(name: object) -> bool:
    """Whether a header points to consent even among an order's columns, where "Status" and "Deleted" do not."""
    return states_consent(name) or _sense(name) in ("setting", "topic")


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
    return spread(fold(values).isin(wanted).to_numpy(), codes, (wanted == "").any())


def question(column: pd.Series, where: np.ndarray) -> Question:
    return Question(
        f"{cell(column, where if where.any() else ~where)} may mean that this customer must not be contacted. Say "
        "which of the column's values mean yes, or that it is not about consent.",
        "consent",
    )


def meanings(column: pd.Series) -> pd.Series:
    """What each of a column's different values says, by value. "" stands for a blank."""
    codes, values = distinct(column)
    folded, text = fold(values), _plain(values)
    number = pd.to_numeric(folded.where(folded.str.fullmatch(r"-?\d+(\.\d+)?")))
    tests = {  # the first that fits
        Says.BLANK: folded.isin((*BLANKS, "[]", "{}")) | folded.str.fullmatch(f"{NO_DATE.pattern}|1970-01-01.*"),
        Says.TRUE: (number == 1) | (text.isin(known.TRUE) & number.isna()),
        Says.FALSE: (number == 0) | text.isin(known.FALSE),
        Says.AGREES: text.str.fullmatch(known.AGREES.pattern),
        Says.REFUSES: pc.match_substring_regex(arrow(text), known.REFUSES.pattern).to_numpy(),
        Says.ON: text.str.fullmatch(known.ON.pattern),
        Says.OFF: text.str.fullmatch(known.OFF.pattern),
        Says.IDLE: text.str.fullmatch(known.IDLE.pattern),
        Says.STAGE: text.str.fullmatch(known.STAGE.pattern),
        Says.DATE: folded.str.fullmatch(DATE) | (number > 10_000),  # spreadsheet days and Unix time
        Says.NUMBER: number.notna(),
    }
    says = pd.Series(np.select(list(tests.values()), np.array(list(tests)), np.array(Says.OTHER)), values, object)
    return pd.concat([says, pd.Series({"": Says.BLANK})]) if (codes < 0).any() else says


def _doubtful(says: pd.Series, sense: Sense, label: str) -> bool:
    """Whether values that do not speak of consent by themselves may do so under this header."""
    seen = set(says)
    switch = not seen & UNKNOWN and bool(seen & NO or {Says.TRUE, Says.BLANK} <= seen)
    if sense == "setting":
        return seen not in ({Says.ON}, {Says.BLANK})
    if sense == "topic":
        return switch or bool(seen & {Says.OFF, Says.IDLE}) or seen == {Says.ON, Says.BLANK}
    if sense == "status" and label not in known.PLACES and 1 < len(says) <= FEW:
        codes = says.index.str.len().max() <= 2  # "A" and "U" could mean anything
        switch = switch or codes or {Says.ON, Says.OTHER} <= seen
    return (sense == "status" and switch) or (sense is not None and Says.OFF in seen)


def _read_refusals(says: pd.Series, sure: bool) -> Reading | None:
    """Whatever is filled in, be it a yes, a date or a reason, is a refusal."""
    seen, clear = set(says), {Says.BLANK, Says.FALSE, Says.AGREES}
    if not sure and seen <= clear:
        return None
    unclear = (Says.ON in seen and Says.REFUSES not in seen) or (Says.OTHER in seen and not seen & clear)
    return Reading(list(dict.fromkeys(["", *_values(says, {*clear, Says.ON})])), sure and not unclear)


def _read_permissions(says: pd.Series) -> Reading:
    """A value that is not known to mean yes means no."""
    seen = set(says)
    if seen <= {Says.DATE, Says.BLANK}:
        return Reading(_values(says, {Says.DATE}), sure=Says.BLANK not in seen, minor=True)
    sure = not seen & {Says.NUMBER, Says.DATE} and bool(seen & YES or seen <= NO)
    return Reading(_values(says, {*YES, Says.DATE}), sure)


def _read_statements(says: pd.Series, named: bool) -> Reading:
    """The values themselves speak of consent. `named`: the header leaves room for that."""
    seen = set(says)
    if len(says) > FEW:
        return Reading(_values(says, set(Says) - {Says.REFUSES}))
    if not seen & {*UNKNOWN, Says.TRUE, Says.FALSE} or (named and {Says.AGREES, Says.REFUSES} <= seen):
        return Reading(_values(says, YES if seen & YES else {Says.BLANK}), named or bool(seen & NO) or seen <= YES)
    return Reading(_values(says, set(Says) - NO if Says.REFUSES in seen else YES), sure=False)


def _stated(column: pd.Series, yes: Collection[object] | bool) -> Reading:
    """Values that let nobody through are more likely mistyped than meant."""
    if isinstance(yes, bool):
        yes = (read(column) or _read_permissions(meanings(column))).yes
    if len(column) and not agreed(column, yes).any() and not set(meanings(column)) <= NO:
        raise Question(
            f"{cell(column, np.ones(1, bool))} and every other value there counts as no consent, so nobody could be "
            "contacted. Say which values mean yes.",
            "consent",
        )
    return Reading(_texts(yes))


def _sense(name: object) -> Sense:
    """What a header alone says."""
    label = _label(name)
    if known.MEASURE.search(label):
        return None
    if known.BOTH_WAYS.search(label):
        return "setting"
    if known.REFUSAL.search(label):
        return "setting" if re.search(r"\b(not|non|never)\b", known.REFUSAL.sub("", label)) else "refusal"
    if known.ACTIVITY.search(label):
        return None
    if known.PERMISSION.search(label):
        if known.NEGATION.search(label) or known.MAYBE_REFUSAL.search(label):
            return "maybe refusal" if "expir" in label else "refusal"
        return "topic" if known.RECORD.search(label) and _channel(name) != "text" else "permission"
    if known.MAYBE_REFUSAL.search(label) or (known.TOPIC.search(label) and known.NEGATION.search(label)):
        return "maybe refusal"
    if known.SETTING.search(label):
        return "setting"
    if known.TOPIC.search(label):
        return "topic"
    return "status" if known.STATUS.fullmatch(label) else "remarks" if known.REMARKS.fullmatch(label) else None


def _channel(name: object) -> str | None:
    return next((channel for channel, pattern in known.CHANNELS.items() if pattern.search(_label(name))), None)


def _may_hold_words(column: pd.Series) -> bool:
    """Spares numbers, dates, ids and names the search through every value."""
    if column.dtype.kind in "biufmM":
        return False
    text = sample(column)
    ids = len(text) >= IDS_FROM and text.is_unique and text.str.count(" ").mean() < 3
    return not ids and pc.any(pc.match_substring_regex(arrow(text), r"\pL\pL")).as_py() is True


def _values(says: pd.Series, wanted: Collection[Says]) -> list[str]:
    return list(says.index[says.isin(wanted)])


def _texts(values: Collection[object]) -> list[str]:
    return [str(value).strip() for value in ([values] if isinstance(values, str) else values)]


@lru_cache(maxsize=4096)
def _label(name: object) -> str:
    return _plain(pd.Series([words(name)], dtype="str")).iloc[0]


def _plain(text: pd.Series) -> pd.Series:
    """Lower-case words without accents: "Opted_Out", "opted-out" and "optedOut" are one."""
    values = pc.replace_substring_regex(pc.utf8_normalize(arrow(text), "NFKD"), r"\p{Mn}", "")
    values = pc.utf8_lower(pc.replace_substring_regex(pc.utf8_normalize(values, "NFC"), "([a-z]{2})([A-Z])", r"\1 \2"))
    return series(pc.utf8_trim(pc.replace_substring_regex(values, r"""[-_\s"\[\]{}()]+""", " "), " ."))
