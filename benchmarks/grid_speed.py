"""A benchmark grid on one worker and on two, and the quick look. Run it on an otherwise idle machine.

python -m benchmarks.grid_speed [--seeds 20]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

# Models whose libraries would each start a thread a core, if let.
GRID = "--data shop --models bayes umgnet x-learner --strategies random --rounds 1 --budgets 1000 3000"


def seconds(arguments: str) -> float:
    """The whole command in a fresh workspace, start-up included, with no thread limits from outside."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    with tempfile.TemporaryDirectory() as workspace:
        command = [sys.executable, "-m", "dashboard", "bench", "--workspace", workspace, *arguments.split()]
        started = time.perf_counter()
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    grid = f"{GRID} --seeds {parser.parse_args().seeds}"
    one, two = (seconds(f"{grid} --workers {workers}") for workers in (1, 2))
    print(f"One worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast (target 1.7)")
    print(f"Quick look on two workers: {seconds('quick --workers 2'):.1f} s (target 60)")
