"""A file with its mapping: what the user said, over what was remembered for its shape, over what is guessed."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from engine import progress
from engine.campaign import Campaign, snapshot_of
from engine.data.consent import Consent
from engine.data.findings import Findings
from engine.data.kinds import FEATURE_KINDS, KINDS, convert
from engine.data.roles import ROLES, SHARED, guess_arms, guess_roles, is_order_export
from engine.errors import InputError
from engine.intake import consent
from engine.intake.result_columns import column_of, expected_roles
from engine.intake.staging import staged
from engine.store.state import Choices, Place
from engine.tables.cells import Question, as_text, file_name, pick, sample, words
from engine.tables.databases import address_of
from engine.tables.dates import own_timezone, parse_dates
from engine.tables.delimited import WhichEncoding
from engine.tables.numbers import parse_numbers
from engine.tables.origin import Spelling, origin
from engine.tables.reading import read_rows, spelled
from engine.tables.unpacking import WhichSheet

REMEMBERED = tuple(choice.name for choice in fields(Choices))
MEANINGS = {
    "id": "customer's id or e-mail",
    "time": "order's date",
    "outcome": "result",
    "arm": "group (offer or hold-out)",
}
DATES, NUMBERS = ("date", "time"), ("number", "outcome", "total", "amount", "price", "quantity", "discount", "refund")
DATE_ORDER = {"day_first", "year_first"}
SHOWN_VALUES = 30


@dataclass(frozen=True)
class File:
    """A file and how to read it. Whatever is left out is guessed."""

    path: str | Path | None = None  # or a database table, as in db:shop/customers
    roles: dict[str, str] = field(default_factory=dict)  # column -> role
    sheet: str | None = None
    yes: list[str] | None = None  # the consent column's values that mean yes; "" is a blank
    control: str | None = None  # the arm column's value for the hold-out
    offer: str | None = None
    match_on: str | None = None  # the customers' column that this file's id column refers to
    keep_first: bool | None = None  # of rows that share an id
    day_first: bool | None = None
    decimal: str | None = None
    timezone: str | None = None  # of times and send dates that name none
    upload: str | None = None  # instead of a path: a token from `intake.stage`, or a table that a page picked
    name: str | None = None
    year_first: bool | None = None  # whether 26-03-31 is in 2026
    encoding: str | None = None  # of a text file that is not Unicode
    consent: dict[str, list[str] | bool | None] | None = None  # by column: as `yes`, True to guess, or None
    blank_is_zero: bool | None = None  # of a past campaign's results; otherwise a blank is unknown


Source = File | str | Path | dict[str, Any]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    file: File  # with a role for every column
    shape: str
    stated: dict[str, Any]  # the choices that were not guessed
    consent: Consent
    assumed: str | None = None  # the encoding, if the file is not Unicode and none was named
    chosen: frozenset[str] = frozenset()  # the roles that the user gave for this very file

    def column(self, role: str) -> pd.Series | None:
        return next((self.frame[name] for name, its in self.file.roles.items() if its == role), None)

    def need(self, role: str) -> pd.Series:
        if (column := self.column(role)) is None:
            columns = ", ".join(self.frame.columns[:SHOWN_VALUES])
            raise InputError(f"Say which column of {self.name} holds the {MEANINGS.get(role, role)}: {columns}.")
        return column

    def take_traits(self, findings: Findings) -> pd.DataFrame:
        """An order file's columns that describe the customer, as features with a row a line. They leave the frame."""
        traits = {}
        for name in [name for name in self.frame if name in self.features]:
            traits[name], note = convert(self.frame.pop(name), self.file.roles[name])
            findings.notes += [note] if note else []
        return pd.DataFrame(traits, copy=False)

    def take_orders(self) -> dict[str, pd.Series]:
        """An order file's columns by role. All but e-mail and consent leave the frame, so that they can be freed."""
        roles = {name: role for name, role in self.file.roles.items() if role not in ("email", "consent")}
        columns = {role: self.frame.pop(name) for name, role in roles.items() if name in self.frame}
        return {role: column for role, column in columns.items() if role not in SHARED}

    @property
    def features(self) -> set[str]:
        return {name for name, role in self.file.roles.items() if role in FEATURE_KINDS}

    @property
    def misplaced(self) -> bool:
        """Of a table given as customers: whether it is an order export."""
        return not self.file.keep_first and self.column("arm") is None and is_order_export(self.frame)

    @property
    def name(self) -> str:
        return file_name(self.frame)

    @property
    def timezone(self) -> str:
        time = self.column("time")
        return self.file.timezone or ("UTC" if time is None else own_timezone(time))


def open_table(campaign: Campaign, source: Source, purpose: str, findings: Findings) -> Table:
    table = _open(campaign, source, purpose, findings)
    if purpose == "customers" and table.misplaced:
        raise InputError(
            f"{table.name} lists orders, not customers. Give it as the orders, which alone are enough to make the list "
            "of customers. If it does list customers, choose to keep each id's first row."
        )
    return table


def _open(campaign: Campaign, source: Source, purpose: str, findings: Findings) -> Table:
    file = as_file(source)
    path = staged(campaign, file.upload) if file.upload else file.path or ""
    read = read_rows(path, file.sheet, file.name, file.encoding)
    shape = hashlib.sha256("\n".join([purpose, *sorted(map(words, read.frame))]).encode()).hexdigest()[:16]
    remembered = _recall(campaign, shape)
    if read.assumed and "encoding" in remembered:
        read = read_rows(path, file.sheet, file.name, remembered["encoding"])
    findings.notes += read.notes
    if any(remembered.values()) and not file.roles:
        name = file_name(read.frame)
        findings.notes.append(f"{name} is read with the choices made for the last file with these columns.")

    expected = expected_roles(campaign.status(), read.frame) if purpose == "results" else {}
    stated = _stated(read.frame, file, remembered, expected)
    # A mark that the file shows beyond doubt wins over the one remembered from another.
    decimal = file.decimal if origin(read.frame).marks in (".", ",") else stated.get("decimal")
    frame = spelled(read.frame, Spelling(stated.get("day_first"), stated.get("year_first"), decimal))
    roles = _with_guesses(campaign, frame, purpose, stated["roles"], expected)
    found, roles = consent.settle(frame, purpose, roles, file.roles, stated)
    mapped = replace(replace(file, **stated), roles={name: roles[name] for name in frame})
    return Table(frame, mapped, shape, stated, found, read.assumed, frozenset(file.roles.values()))


def _stated(frame: pd.DataFrame, file: File, remembered: dict[str, Any], expected: dict[str, str]) -> dict[str, Any]:
    """The fields of `Choices` that need no guess: the file's own, over the `expected` roles, over the remembered."""
    said = {key: value for key, value in asdict(file).items() if key in REMEMBERED and value is not None}
    if said.keys() & DATE_ORDER:  # either answers how dates are written
        remembered = {key: value for key, value in remembered.items() if key not in DATE_ORDER}
    roles: dict[str, str] = {}
    for over in (remembered.get("roles", {}), expected, file.roles):
        roles = _overlay(frame, roles, over)
    stated = remembered | said | {"roles": roles}
    if "consent" in remembered:
        answered = set(map(words, file.consent or ()))
        kept = {name: yes for name, yes in remembered["consent"].items() if words(name) not in answered}
        stated["consent"] = kept | (file.consent or {})
    return stated


def _with_guesses(
    campaign: Campaign, frame: pd.DataFrame, purpose: str, roles: dict[str, str], expected: dict[str, str]
) -> dict[str, str]:
    """A role for every column."""
    if wrong := set(roles.values()) - set(ROLES[purpose]):
        known = ", ".join(ROLES[purpose])
        raise InputError(f"'{wrong.pop()}' is not a role in this kind of file. Choose from: {known}.")
    if len(roles) == frame.shape[1]:
        return roles
    now = campaign.status()
    audience = campaign.audience if purpose in ("orders", "results", "exclusions") and now.has_audience else None
    # Beside guardrails, the one column that is left is taken for the outcome only in the first results.
    rails = [name for name in expected if roles[name] == "unused"]
    guessed = guess_roles(frame.drop(columns=rails) if rails and not now.results else frame, purpose, audience)
    if "arm" in (*guessed.values(), *roles.values()):  # a past campaign's guardrails are results, and no features
        columns = (column_of(now, rail.name, frame) for rail in now.design.guardrails)
        guessed |= {name: "further" for name in columns if name and guessed[name] in KINDS}
    return _overlay(frame, guessed, roles)


def place_of(file: File) -> Place | None:
    """Where a file can be read again. An upload has no such place."""
    if file.upload or not isinstance(file.path, str | Path):
        return None
    return Place(str(file.path if address_of(file.path) else Path(file.path).expanduser().absolute()), file.sheet)


def remember(campaign: Campaign, *tables: Table) -> None:
    """Keep the choices made for these files, for the next with the same columns."""
    with snapshot_of(campaign).locked() as now:
        now.save(None, mappings=now.state.mappings | {table.shape: Choices(**table.stated) for table in tables})


def inspect(campaign: Campaign, file: Source, purpose: str) -> dict[str, Any]:
    """How a file would be read, with sample values, for the user to check. Nothing changes.

    A file with several sheets and none picked gives only `sheets`, and one that cannot be decoded only `undecoded`.
    """
    try:
        with progress.stage(0, 0.8):
            table = _open(campaign, file, purpose, Findings())
    except WhichSheet as question:
        return {"sheets": question.sheets}
    except WhichEncoding as question:
        return {"undecoded": str(question)}
    columns = []
    for name, role in table.file.roles.items():
        # Where the user picks among values, even the rarest must be on offer.
        cells = as_text(table.frame[name]) if role == "arm" else sample(table.frame[name])
        values = pd.Series(cells.value_counts(sort=False).nlargest(SHOWN_VALUES).index, dtype="str", name=name)
        column = {"name": name, "role": role, "values": values.str[:200].tolist()}
        column["control"], column["offer"] = guess_arms(values)
        column["blank"] = len(table.frame) - int(table.frame[name].count())
        columns.append(column)
    choices = {key: value for key, value in table.stated.items() if key != "roles"}
    known = bool(_recall(campaign, table.shape).get("roles"))
    return {
        "rows": len(table.frame),
        "columns": columns,
        "consent": consent.describe(table.frame, table.consent),
        "choices": choices,
        "remembered": known,
        "zone": table.timezone,
        "orders": purpose == "customers" and table.misplaced,
        "assumed": table.assumed,
        "doubts": _doubts(table),
    }


def as_file(source: Source) -> File:
    """A dict comes from a page, or from an imported campaign's drafts, so it must never name a path on the server."""
    if not isinstance(source, dict):
        return source if isinstance(source, File) else File(source)
    if not source.get("upload") or not set(source) <= {*REMEMBERED, "upload", "name", "sheet"}:
        raise InputError("That is not an uploaded file. Remove it and upload it again.")
    file = File(**source)
    return replace(file, path=file.upload, upload=None) if address_of(file.upload) else file


def _doubts(table: Table) -> dict[str, str]:
    """Questions about dates and numbers that loading would raise, by the option that answers each."""
    doubts: dict[str, str] = {}
    for name, role in table.file.roles.items():
        if role in DATES or role in NUMBERS:
            parse = parse_dates if role in DATES else parse_numbers
            # A row beyond the sample may settle it.
            if _question(parse, sample(table.frame[name])) and (question := _question(parse, table.frame[name])):
                doubts.setdefault(question.option, str(question))
    return doubts


def _question(parse: Callable[[pd.Series], object], column: pd.Series) -> Question | None:
    try:
        parse(column)
    except InputError as error:  # other faults are for loading to report
        return error if isinstance(error, Question) else None
    return None


def _recall(campaign: Campaign, shape: str) -> dict[str, Any]:
    """From this campaign, or else from the newest one in the workspace that has seen a file with these columns."""
    for other in (campaign, *Campaign.all(campaign.workspace).values()):
        if found := other.status().state.mappings.get(shape):
            return {key: value for key, value in asdict(found).items() if value is not None}
    return {}


def _overlay(frame: pd.DataFrame, under: dict[str, str], over: dict[str, str]) -> dict[str, str]:
    """A column that loses its role to another is kept away from the model: it may be an id or an outcome."""
    over = {name if name in frame else str(pick(frame, name).name): role for name, role in over.items()}
    taken = Counter(role for role in over.values() if role not in SHARED)
    for role, count in taken.items():
        if count > 1:
            names = " and ".join(f"'{name}'" for name in over if over[name] == role)
            raise InputError(f"In {file_name(frame)}, {names} have the same role ({role}). Only one column can.")
    spare = "detail" if {"detail", "email", "number", "category"} & set(under.values()) else "unused"
    return {
        name: (spare if role in ("id", "email") else "unused") if role in taken else role
        for name, role in under.items()
    } | over
