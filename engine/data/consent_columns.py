"""What one column says of consent, by its name and its values."""

from collections.abc import Collection
from enum import Enum, auto
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from engine.data import consent_words as known
from engine.data.contacts import holds_inboxes
from engine.tables.cells import BLANKS, arrow, distinct, fold, sample, series, words
from engine.tables.dates import DATE, NO_DATE

Sense = Literal["refusal", "maybe refusal", "permission", "setting", "topic", "status", "remarks", None]
FEW = 30  # a column with more different values holds tags or notes, and nobody can be asked about each
DATES_FROM = 10_000  # a larger number is a spreadsheet's day count, or Unix time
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


def read(column: pd.Series) -> Reading | None:
    """How a column reads as consent, or None if it is plainly about something else."""
    sense = sense_of(column.name)
    if (sense is None and not _has_telling_values(column)) or holds_inboxes(column):
        return None
    says = meanings(column)
    seen = set(says)
    if Says.NUMBER in seen and known.COMPLAINTS.fullmatch(label_of(column.name)):
        return None
    if sense in ("refusal", "maybe refusal"):
        counts = Says.NUMBER in seen and known.VISITS.match(label_of(column.name))
        return _read_refusals(says, sure=sense == "refusal" and not counts)
    if sense == "permission":
        return read_permissions(says)
    if Says.REFUSES in seen or (Says.AGREES in seen and len(says) <= FEW):
        return _read_statements(says, named=sense is not None)
    if not _doubtful(says, sense, label_of(column.name)):
        return None
    only_yes = seen & YES and (sense in ("setting", "topic") or not seen & UNKNOWN)
    return Reading(_values(says, YES if only_yes else set(Says) - NO), sure=False)


def states_consent(name: object) -> bool:
    return sense_of(name) in ("refusal", "permission")


def names_consent(name: object) -> bool:
    """Whether a header points to consent even among an order's columns, where "Status" and "Deleted" do not."""
    return states_consent(name) or sense_of(name) in ("setting", "topic")


def counts_sign_ups(name: object) -> bool:
    """Among a campaign's results, a zero in such a column says that nothing happened, and withdraws no consent."""
    return sense_of(name) == "permission" and bool(known.SIGN_UP.search(label_of(name)))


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
        Says.REFUSES: _matches(text, known.REFUSES.pattern),
        Says.ON: text.str.fullmatch(known.ON.pattern),
        Says.OFF: text.str.fullmatch(known.OFF.pattern),
        Says.IDLE: text.str.fullmatch(known.IDLE.pattern),
        Says.STAGE: text.str.fullmatch(known.STAGE.pattern),
        Says.DATE: folded.str.fullmatch(DATE) | (number > DATES_FROM),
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


def read_permissions(says: pd.Series) -> Reading:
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


def sense_of(name: object) -> Sense:
    """What a header alone says."""
    label = label_of(name)
    refusal, permission = known.REFUSAL.search(label), known.PERMISSION.search(label)
    if known.MEASURE.search(label) or (known.ACTIVITY.search(label) and not refusal):
        return "topic" if refusal or known.AGREEMENT.search(label) else None
    # To read a column the wrong way round would write to exactly those who said no, so any doubt is a question.
    if known.BOTH_WAYS.search(label) or (refusal and known.REVERSAL.search(known.REFUSAL.sub("", label))):
        return "setting"
    if refusal:
        return "refusal"
    if permission and (negations := len(known.NEGATION.findall(label)) + bool(known.MAYBE_REFUSAL.search(label))):
        return "refusal" if negations == 1 and known.PLAIN_NEGATION.search(label) else "setting"
    if permission:
        return "topic" if known.RECORD.search(label) and channel_of(name) != "text" else "permission"
    if known.MAYBE_REFUSAL.search(label) or (known.TOPIC.search(label) and known.NEGATION.search(label)):
        return "maybe refusal"
    if known.SETTING.search(label):
        return "setting"
    if known.TOPIC.search(label):
        return "topic"
    return "status" if known.STATUS.fullmatch(label) else "remarks" if known.REMARKS.fullmatch(label) else None


def channel_of(name: object) -> str | None:
    return next((channel for channel, pattern in known.CHANNELS.items() if pattern.search(label_of(name))), None)


def _has_telling_values(column: pd.Series) -> bool:
    """Even one counts, so every value is searched, unless a sample shows numbers, dates, ids or names."""
    if column.dtype.kind in "biufmM":
        return False
    text = sample(column)
    ids = len(text) >= IDS_FROM and text.is_unique and text.str.count(" ").mean() < 3
    if ids or not _matches(text, r"\pL\pL").any():
        return False
    return bool(_matches(_plain(distinct(column)[1]), f"{known.REFUSES.pattern}|^({known.AGREES.pattern})$").any())


def _matches(text: pd.Series, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(arrow(text), pattern).to_numpy()


def _values(says: pd.Series, wanted: Collection[Says]) -> list[str]:
    return list(says.index[says.isin(wanted)])


@lru_cache(maxsize=4096)
def label_of(name: object) -> str:
    return known.ANSWERS.sub("", _plain(pd.Series([words(name)], dtype="str")).iloc[0])


def _plain(text: pd.Series) -> pd.Series:
    """Lower-case words without accents: "Opted_Out", "opted-out" and "optedOut" are one."""
    values = pc.replace_substring_regex(pc.utf8_normalize(arrow(text), "NFKD"), r"\p{Mn}", "")
    values = pc.utf8_lower(pc.replace_substring_regex(pc.utf8_normalize(values, "NFC"), "([a-z]{2})([A-Z])", r"\1 \2"))
    return series(pc.utf8_trim(pc.replace_substring_regex(values, r"""[-_\s"\[\]{}()]+""", " "), " ."))
