"""Front ends: the Streamlit pages and the command line."""
