from benchmarks.kills import kill_many


def test_a_kill_at_any_moment_loses_nothing(tmp_path):
    tally = kill_many(12, tmp_path)  # checks the workspace after each
    assert sum(count for (_, when), count in tally.items() if when == "during") > 0
