"""Which of a file's columns hold consent: what the user said, over what its names and values show."""

from typing import Any

import numpy as np
import pandas as pd

from engine.data.consent import Consent, agreed, screen
from engine.data.consent_columns import FEW, counts_sign_ups, meanings, names_consent
from engine.data.findings import Findings
from engine.data.kinds import FEATURE_KINDS, KINDS
from engine.tables.cells import as_text, file_name, pick, words

OPEN = (*KINDS, "consent", "unused")  # the roles of columns that are screened, and become "consent" if they hold it
RESULTS = ("outcome", "further")  # screened too, as a past campaign's unsubscribes are both


def settle(
    frame: pd.DataFrame, purpose: str, roles: dict[str, str], said: dict[str, str], stated: dict[str, Any]
) -> tuple[Consent, dict[str, str]]:
    """The consent columns, and `roles` with them marked. `stated` gains the answers that are worth remembering.

    `said` are the roles given with this very file. A remembered role never dismisses a column, since it may have been
    no more than a guess that nobody changed.
    """
    if purpose == "results":
        return Consent({}, [], []), roles
    said = _by_column(frame, said)
    answers = _by_column(frame, stated.get("consent") or {})
    answers = {name: yes for name, yes in answers.items() if yes is not None or said.get(name) != "consent"}
    names = [name for name in frame if name in answers or _is_screened(name, roles[name], purpose)]
    found = screen(frame[names], answers)
    sure = [name for name, reading in found.columns.items() if reading.sure]
    marked = [name for name in names if roles[name] == "consent"]

    for name in found.columns:
        only_a_result = roles[name] in RESULTS and (name not in sure or counts_sign_ups(name))
        if only_a_result or said.get(name) in (*FEATURE_KINDS, "unused"):
            answers[name] = None
    if (yes := stated.pop("yes", None)) is not None:
        # One option serves all the files of a load, and is above all the customer file's.
        fitting = [name for name in found.columns if purpose == "customers" or agreed(frame[name], yes).any()]
        if candidates := marked or [name for name in fitting if answers.get(name, ()) is not None]:
            answers[min(candidates, key=lambda name: (name in sure, _rank(frame[name], yes)))] = yes

    stated["consent"] = {name: [yes] if isinstance(yes, str) else yes for name, yes in answers.items()} or None
    # What the screen finds by itself is left to it, so that the next file's values are read afresh.
    stated["roles"] = {name: role for name, role in stated["roles"].items() if name not in sure or role != "consent"}
    relevant = dict.fromkeys([*found.columns, *found.other_channels, *marked, *answers])
    consent = screen(frame[list(relevant)], {name: True for name in marked if name not in sure} | answers)
    roles = roles | {name: "unused" for name in marked if name not in consent.columns}
    return consent, roles | {name: "consent" for name in consent.columns if roles[name] in OPEN}


def describe(frame: pd.DataFrame, consent: Consent) -> list[dict[str, Any]]:
    """Each consent column for a page. Only one with few `values` lists them, and those that mean `yes`."""
    columns = []
    for name, reading in consent.columns.items():
        values, no = list(meanings(frame[name]).index), ~agreed(frame[name], reading.yes)
        column = {"name": name, "sure": reading.sure, "refused": int(no.sum()), "example": _examples(frame[name], no)}
        yes = [value for value, says in zip(values, agreed(pd.Series(values), reading.yes), strict=True) if says]
        columns.append(column | ({"values": values, "yes": yes} if len(values) <= FEW else {}))
    return columns


def note(frame: pd.DataFrame, consent: Consent, findings: Findings, refreshing: bool) -> None:
    """Say what was not applied. What was is in the summary."""
    name = file_name(frame)
    if not consent.columns:
        effect = "Earlier refusals stand." if refreshing else "So it keeps nobody from being contacted."
        findings.notes.append(f"{name} has no column about consent or bounces. {effect}")
    if others := consent.other_channels:
        findings.notes.append(f"{name}: consent for another channel is not applied ({', '.join(others)}).")


def _by_column(frame: pd.DataFrame, given: dict[str, Any]) -> dict[str, Any]:
    """With each name spelt as the file spells it."""
    return {str(pick(frame, name).name): value for name, value in given.items()}


def _is_screened(name: str, role: str, purpose: str) -> bool:
    if purpose == "orders" and role != "consent" and not names_consent(name):
        return False
    return role in (*OPEN, *RESULTS)


def _rank(column: pd.Series, yes: list[str]) -> tuple[bool, bool]:
    return not agreed(column, yes).any(), "mail" not in words(column.name)


def _examples(column: pd.Series, where: np.ndarray) -> str:
    return ", ".join(as_text(column[where]).fillna("blank").str[:30].value_counts().index[:3])
