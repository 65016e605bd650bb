import streamlit as st

st.title("Benchmarks")
