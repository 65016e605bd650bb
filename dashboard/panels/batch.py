"""What a batch holds: what it leans toward, how it covers groups of similar customers, and its customers."""

import re
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.charts.batch import audience_map
from dashboard.panels.weights import CRITERIA
from dashboard.widgets import ui
from dashboard.wording.formats import BLANK, count, listed, percent

Seen = dict[str, Any]  # what `Campaign.inspect` gives


def reasons(seen: Seen) -> None:
    st.subheader("How they were chosen")
    st.markdown(ui.text(seen["why"]))
    if seen["traits"]:
        st.markdown("Next to all who are eligible, the batch has: " + ui.text("; ".join(seen["traits"])) + ".")
    if seen["toward"] == "picks" and seen["audit"]:
        st.markdown(f"**{count(seen['audit'])}** are that random audit sample.")
    if len(parts := _criteria(seen)) > 1:
        shares = (
            f"{CRITERIA[name][0].lower()} ({percent(part / sum(parts.values()))})" for name, part in parts.items()
        )
        st.markdown(f"Their score is made up of: {listed(shares)}.")


def groups(seen: Seen, key: str, several: bool) -> None:
    coverage = seen["coverage"][seen["coverage"]["eligible"] > 0].reset_index(drop=True)
    st.subheader(f"It covers {(coverage['batch'] > 0).sum()} of {count(len(coverage), 'group')} of similar customers")
    left, right = st.columns([3, 2], gap="medium")
    table = coverage[["about", "eligible", "batch", "covered"]].assign(about=coverage["about"].map(_short))
    look = {
        "about": st.column_config.TextColumn("Group", width=290),
        "eligible": st.column_config.NumberColumn("Eligible", format="localized", width=70),
        "batch": st.column_config.NumberColumn("In batch", format="localized", width=70),
        "covered": st.column_config.ProgressColumn("Tested so far", format="percent", width=120),
    }
    cells = left.dataframe(
        table.round({"covered": 2}),
        hide_index=True,
        column_config=look,
        height=420,
        row_height=66,
        on_select="rerun",
        selection_mode="single-cell",
        key=f"groups {key}",
    ).selection.cells
    picked = coverage.iloc[cells[0][0]] if cells and cells[0][0] < len(coverage) else None
    with right:
        about = dict(zip(seen["coverage"]["cluster"], seen["coverage"]["about"].map(_short), strict=True))
        figure = audience_map(seen["map"], seen["axes"], about, None if picked is None else picked["cluster"])
        ui.chart(figure, "The batch among all customers; similar customers lie close together")
    if picked is None:
        st.caption("Click a group to see its customers.")
    else:
        with st.container(border=True):
            _group(picked, seen["members"], "an offer" if several else "the offer")


def customers(seen: Seen, several: bool) -> None:
    shown, about = seen["customers"], seen["coverage"].set_index("cluster")["about"]
    table = {
        "Customer": shown["customer_id"],
        "Gets": (shown["offer"] if several else shown["offer"].where(~shown["treated"], "Offer")).fillna("Hold-out"),
        "Group": shown["cluster"].map(about).map(_short),
    }
    if seen["toward"] == "picks":
        table["Chosen"] = shown["audit"].map({True: "At random", False: "By the plan"})
        table |= {CRITERIA[name][0]: shown[name] for name in _criteria(seen)}
    st.subheader(
        "The customers" if len(shown) == seen["coverage"]["batch"].sum() else f"The first {len(shown)} customers"
    )
    scores = {label: st.column_config.NumberColumn(format="%.2f", help=hint) for label, hint in CRITERIA.values()}
    st.dataframe(pd.DataFrame(table), hide_index=True, column_config=scores, placeholder=BLANK, height=283)


def _group(group: pd.Series, members: pd.DataFrame, offer: str) -> None:
    held = group["batch"] - group["treated"]
    split = f": {count(group['treated'])} with {offer} and {count(held)} held out" * bool(held)
    st.markdown(
        f"**{ui.text(group['about'])}.** Of its {count(group['eligible'], 'eligible customer')}, "
        f"{count(group['batch'])} are in this batch{split}. With this batch, {percent(group['covered'])} are tested."
    )
    own = members[members["cluster"] == group["cluster"]].drop(columns="cluster")
    days = {name: st.column_config.DateColumn() for name in own.select_dtypes(["datetime", "datetimetz"])}
    names = {"customer_id": "Customer", "in_batch": "In this batch"}
    st.dataframe(own, hide_index=True, column_config=days | names, placeholder=BLANK)
    st.caption("A sample of the group.")


def _short(about: str) -> str:
    """A group's traits without their figures."""
    return re.sub(r" \([^()]*, against [^()]*\)", "", about)


def _criteria(seen: Seen) -> dict[str, float]:
    return {name: part for name, part in seen["criteria"].items() if part}
