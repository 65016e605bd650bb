"""Figures and answers in a manager's words, shared by the pages, the report and the command line."""
