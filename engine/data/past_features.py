"""What was known of a past campaign's customers when it was sent. Anything later would give its results away."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.customers import graph_rows
from engine.data.descriptions import kind_of
from engine.data.findings import Findings
from engine.data.history import DERIVED
from engine.data.kinds import convert
from engine.data.past import Past
from engine.tables.cells import as_text, words

RUNNING_TOTAL = re.compile(r"total (spent|spend|orders|revenue)|lifetime|\b(c?ltv|clv)\b|last (order|purchase)")
# Being off today's list tells the result when it explains this share of its variance, and more than chance (p < 0.01).
TELLING, CHI_SQUARE = 0.02, 6.63


def own_features(today: Audience, frame: pd.DataFrame, past: Past, findings: Findings) -> Audience:
    """The past campaign's customers with those of today's features that its own table has."""
    names, features = {words(name): name for name in frame}, {}
    for name, column in today.features.items():
        if words(name) in names:
            features[name], note = convert(frame[names[words(name)]].iloc[past.lines], kind_of(column))
            findings.notes += [note] if note else []
    table = pd.DataFrame(features, pd.RangeIndex(len(past.ids)))
    return Audience.without_purchases(past.ids, table, table[[]], np.zeros(len(table), bool))


def completed(past: Past, then: Audience, today: Audience, findings: Findings, with_orders: bool = True) -> Past:
    """`past` described by `then` and, for what that lacks, by today's list. `with_orders`: by its order history too."""
    lacking = [name for name in today.features if name not in then.features and (with_orders or name not in DERIVED)]
    purchases = with_orders and len(today.products) > 0
    unlisted = past.rows < 0
    if unlisted.any():
        note = (
            f"{unlisted.sum():,} customers of the past campaign are not on your list. Their results count all the same."
        )
        if (lacking or purchases) and (unlisted.all() or _tells(unlisted, past.results.iloc[:, 0].to_numpy())):
            note += (
                f" Only the list has {', '.join(lacking[:8] or ['purchases'])}, so the past campaign teaches nothing "
                "about those. Add them to its own file, as they were when it was sent."
            )
            lacking, purchases = [], False
        findings.notes.append(note)
    elif with_orders and then.features.columns.empty:
        return past
    features = then.features.join(today.features[lacking].reindex(past.rows).reset_index(drop=True))
    if purchases:
        then = replace(then, graph=graph_rows(today.graph, past.rows), products=today.products)
    return replace(past, then=replace(then, features=features))


def without_running_totals(audience: Audience, findings: Findings, but: pd.Index) -> Audience:
    """Totals as of export day include what a past campaign's customers did after its send. They stay as details."""
    names = [name for name in audience.features if RUNNING_TOTAL.search(words(name)) and name not in {*DERIVED, *but}]
    if not names:
        return audience
    findings.notes.append(
        f"Left out of the model: {', '.join(names)}. Totals as of export day may include orders from after the past "
        "campaign, and would give its results away."
    )
    details = audience.details.assign(**{name: as_text(audience.features[name]) for name in names})
    return replace(audience, features=audience.features.drop(columns=names), details=details)


def _tells(unlisted: np.ndarray, outcome: np.ndarray) -> bool:
    """As when buyers leave a list of lapsed customers: a blank would then stand for a purchase."""
    explained = np.corrcoef(unlisted, outcome != 0)[0, 1] ** 2 if 0 < np.count_nonzero(outcome) < len(outcome) else 0
    return bool(explained > max(TELLING, CHI_SQUARE / len(outcome)))
