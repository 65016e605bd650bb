"""What a batch holds: what it leans toward, how it covers groups of similar customers, and its customers."""

import re
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.charts.batch import audience_map
from dashboard.panels.weights import CRITERIA
from dashboard.widgets import ui
from dashboard.wording.formats import BLANK, count, listed, percent

Overview = dict[str, Any]  # what `Campaign.inspect` gives


def reasons(overview: Overview) -> None:
    st.subheader("How they were chosen")
    st.markdown(ui.text(overview["why"]))
    if overview["traits"]:
        st.markdown("Compared with all who are eligible: " + ui.text("; ".join(overview["traits"])) + ".")
    if overview["toward"] == "picks" and overview["audit"]:
        st.markdown(f"That random part, the audit sample, has {count(overview['audit'], 'customer')}.")
    if len(parts := _criteria(overview)) > 1:
        shares = (
            f"{CRITERIA[name][0].lower()} ({percent(part / sum(parts.values()))})" for name, part in parts.items()
        )
        st.markdown(f"Their score is made up of: {listed(shares)}.")


def groups(overview: Overview, key: str, several: bool) -> None:
    coverage = overview["coverage"][overview["coverage"]["eligible"] > 0].reset_index(drop=True)
    st.subheader(f"It covers {(coverage['batch'] > 0).sum()} of {count(len(coverage), 'group')} of similar customers")
    st.caption("Click a group to see its customers.")
    left, right = st.columns(2, gap="medium")
    table = coverage[["about", "batch", "covered"]].assign(about=coverage["about"].map(_short))
    look = {  # together as wide as a phone
        "about": st.column_config.TextColumn("Group", width=222),
        "batch": st.column_config.NumberColumn("In batch", format="localized", width=66),
        "covered": st.column_config.NumberColumn("Tested", format="percent", width=60, help="With this batch."),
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
        about = dict(zip(overview["coverage"]["cluster"], overview["coverage"]["about"].map(_short), strict=True))
        figure = audience_map(overview["map"], overview["axes"], about, None if picked is None else picked["cluster"])
        ui.chart(figure, "The batch among all customers; similar customers lie close together")
    if picked is not None:
        with st.container(border=True):
            _group(picked, overview["members"], "an offer" if several else "the offer")


def customers(overview: Overview, several: bool) -> None:
    shown, about = overview["customers"], overview["coverage"].set_index("cluster")["about"]
    table = {
        "Customer": shown["customer_id"],
        "Gets": (shown["offer"] if several else shown["offer"].where(~shown["treated"], "Offer")).fillna("Hold-out"),
        "Group": shown["cluster"].map(about).map(_short),
    }
    if overview["toward"] == "picks":
        table["Chosen"] = shown["audit"].map({True: "At random", False: "By the plan"})
        table |= {CRITERIA[name][0]: shown[name] for name in _criteria(overview)}
    whole = len(shown) == overview["coverage"]["batch"].sum()
    scores = {label: st.column_config.NumberColumn(format="%.2f", help=hint) for label, hint in CRITERIA.values()}
    with st.expander("The customers" if whole else f"The first {len(shown)} customers"):
        st.dataframe(pd.DataFrame(table), hide_index=True, column_config=scores, placeholder=BLANK, height=283)


def _group(group: pd.Series, members: pd.DataFrame, offer: str) -> None:
    held = group["batch"] - group["treated"]
    split = f": {count(group['treated'])} with {offer} and {count(held)} held out" if held else ""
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


def _criteria(overview: Overview) -> dict[str, float]:
    return {name: part for name, part in overview["criteria"].items() if part}
