"""What reading the files turned up: notes, match rates and the rows left out."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.widgets import ui
from dashboard.wording.formats import count, percent
from engine.data.exports import write_list

NOTES = 8


def show_findings(report: dict[str, Any], rows: Callable[[], pd.DataFrame | None]) -> None:
    """`rows` gives every row left out, when the user asks for them."""
    for match in report["matches"]:
        share = percent(match["matched"] / match["rows"]) if match["rows"] else "none"
        share = "over 99%" if share == "100%" and match["matched"] < match["rows"] else share
        st.markdown(
            f":material/link: {ui.text(match['file'])}: **{share}** of {count(match['rows'], 'row')} match a customer, "
            f"by {ui.text(match['on'])}."
        )
    for note in report["notes"][:NOTES]:
        st.warning(ui.text(note))
    if rest := report["notes"][NOTES:]:
        st.expander(count(len(rest), "more note")).dataframe(pd.DataFrame({"Note": rest}), hide_index=True)
    if report["left_out"]:
        table = pd.DataFrame(report["left_out"]).set_axis(["File", "Reason", "Rows", "First at row"], axis=1)
        with st.expander(f"{count(table['Rows'].sum(), 'row')} left out", expanded=len(table) <= 4):
            ui.table(table.map(lambda cell: cell if isinstance(cell, str) else count(cell)))
            st.download_button(
                "Each row and its reason",
                lambda: write_list(rows(), "csv"),
                file_name="rows-left-out.csv",
                icon=":material/download:",
                on_click="ignore",
            )
