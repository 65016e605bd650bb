"""From tested customers to a decision: `assess` does the heavy work once, and `Evaluation` answers from it."""
