"""The Plan page's questions: who, what counts, and how many."""
