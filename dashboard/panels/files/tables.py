"""The operator's databases beside upload boxes and downloads. Without a connection, nothing shows."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from dashboard.widgets import ui
from dashboard.wording.formats import count
from engine import intake
from engine.errors import InputError
from engine.tables.databases import Address, connections

ICON = ":material/database:"


def pick_table(key: str) -> str | None:
    """The address of a table or view, on the click that chooses it."""
    if not connections():
        return None
    with st.popover("Or read a database table", icon=ICON, type="tertiary", key=key, on_change="rerun") as popover:
        if not popover.open:  # a database is asked for its tables only when someone wants them
            return None
        from engine.tables.databases.sessions import tables

        connection = _connection(key)
        try:
            names = tables(connection)
        except InputError as error:
            st.error(ui.text(str(error)))
            return None
        table = st.selectbox("Table or view", names, None, key=f"{key} {connection} table", width=320)
        chosen = st.button("Read it", key=f"{key} read", type="primary", disabled=table is None)
        return str(Address(connection, table)) if chosen and table else None


def table_button(name: str, make: Callable[[], pd.DataFrame], key: str) -> None:
    """Write the list that `make` gives to a table, by default the one called `name`."""
    if not connections():
        return
    with st.popover("To a table", icon=ICON, type="tertiary", key=key):
        connection = _connection(key)
        hint = "A new table, or one that Liftplan wrote before, whose rows are then replaced."
        table = st.text_input("Table", name, key=f"{key} table", help=hint, width=320).strip()
        if st.button("Write the list", key=f"{key} write", type="primary", disabled=not table):
            try:
                with st.spinner("Writing"):
                    intake.save_list(frame := make(), str(address := Address(connection, table)))
            except InputError as error:
                st.error(ui.text(str(error)))
            else:
                st.success(f"Wrote {count(len(frame), 'customer')} to {ui.text(str(address))}.")


def _connection(key: str) -> str:
    return st.selectbox("Database", connections(), key=f"{key} connection", width=320)
