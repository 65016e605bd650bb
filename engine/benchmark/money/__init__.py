"""The benchmark in money: whole campaigns on markets with a known truth, against an A/B test with machine learning."""
