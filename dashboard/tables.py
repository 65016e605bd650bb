"""Small tables of text on a page."""

import pandas as pd
import streamlit as st

from dashboard import ui


def text_table(frame: pd.DataFrame) -> None:
    """Long cells wrap, and users' text stays text."""
    st.table(frame.map(ui.text).rename(columns=ui.text), hide_index=True, border="horizontal")
