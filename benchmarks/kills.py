"""Kill a process at random moments of migration, import, commit and record, and check that nothing is lost.

python -m benchmarks.kills [--kills 200]
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path

from engine import Campaign
from engine.example import generate_shop
from engine.store import campaigns
from engine.store.workspace import Workspace

STEPS = ("migration", "import", "commit", "record")
SIZE = 1000


def victim(folder: Path, pipe: Connection) -> None:
    """Says when each step starts and when it has been acknowledged."""
    shop = generate_shop(2 * SIZE)
    audience = shop.audience
    pipe.send("start migration")
    workspace = Workspace(folder)
    pipe.send("migration")
    pipe.send("start import")
    campaign = Campaign.create(workspace, "a", audience, budget=SIZE, rounds=1, strategy="random")
    pipe.send("import")
    batch = campaign.propose()
    pipe.send("start commit")
    campaign.commit(batch)
    pipe.send("commit")
    pipe.send("start record")
    campaign.record(batch[["customer_id"]].assign(outcome=1.0))
    pipe.send("record")
    time.sleep(60)


def run(folder: Path, step: str, delay: float) -> dict[str, float]:
    """Kill `delay` seconds into a step, and give when each message arrived."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["engine.campaign", "engine.example", "sklearn.cluster"])
    mine, theirs = context.Pipe(duplex=False)
    process = context.Process(target=victim, args=(folder, theirs))
    process.start()
    theirs.close()
    heard = {}
    while step not in heard:
        message = mine.recv()
        heard[message] = time.perf_counter()
    time.sleep(delay)
    process.kill()
    process.join()
    try:
        while True:
            message = mine.recv()
            heard[message] = time.perf_counter()
    except EOFError:
        return heard


def check(folder: Path, acknowledged: dict[str, float]) -> None:
    workspace = Workspace(folder)
    assert workspace.db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    if not campaigns.names(workspace):
        assert "import" not in acknowledged
        return
    campaign = Campaign.open(workspace, "a")
    ledger = campaign.ledger()
    recorded = ledger["outcome"].notna().sum()
    assert len(campaign.audience) == 2 * SIZE
    assert len(ledger) in ({SIZE} if "commit" in acknowledged else {0, SIZE})
    assert recorded in ({SIZE} if "record" in acknowledged else {0, SIZE})
    assert campaign.rounds()["pending"].sum() == len(ledger) - recorded
    assert len(campaign.history()) == 1 + bool(len(ledger)) + bool(recorded)


def kill_many(kills: int, folder: Path) -> Counter[tuple[str, str]]:
    """How many kills fell during each step, and how many just after it."""
    times, rng = run(folder / "whole", "record", 0), random.Random(0)
    tally: Counter[tuple[str, str]] = Counter()
    for number in range(kills):
        step = STEPS[number % len(STEPS)]
        delay = rng.uniform(0, 1.2 * (times[step] - times[f"start {step}"]))
        heard = run(folder / str(number), f"start {step}", delay)
        check(folder / str(number), heard)
        tally[step, "after" if step in heard else "during"] += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with tempfile.TemporaryDirectory() as scratch:
        for (step, when), count in sorted(kill_many(parser.parse_args().kills, Path(scratch)).items()):
            print(f"{count:4} kills {when} {step}: nothing lost, nothing half done")
