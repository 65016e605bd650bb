"""Time order lines from PostgreSQL beside the same rows as CSV. It starts a server of its own, on the same cores.

python -m benchmarks.databases --lines 5000000
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import psutil
import psycopg

from benchmarks.reading import apart
from engine import Campaign, intake, read_table
from tests.postgres import postgres

LINES = """
CREATE TABLE orders AS
SELECT n / 3 AS order_id, 'C' || abs(hashint4(n / 3)) % {customers} AS customer_id,
       timestamp '2025-01-01' + n / 3 * interval '1 year' / ({lines} / 3) AS created_at,
       'P' || abs(hashint4(n)) % 5000 AS sku, 1 + n % 4 AS quantity, (n % 997 / 10.0 + 1)::numeric(8, 2) AS price
FROM generate_series(1, {lines}) AS n
"""


def read(source: str, _: Path) -> None:
    read_table(source)


def load(source: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as workspace:
        intake.load(Campaign.create(workspace, "shop"), orders=source)


def measure(step, source: str, folder: Path, server: int) -> tuple[float, float]:
    """Seconds on the clock, and of CPU with the server's included."""

    def cpu() -> float:
        return time.process_time() + sum(psutil.Process(server).cpu_times()[:4])

    before, start = cpu(), time.perf_counter()
    step(source, folder)
    clock = time.perf_counter() - start
    time.sleep(1)  # a connection's CPU is counted once its process has ended
    return clock, cpu() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    args = parser.parse_args()
    with postgres() as url, tempfile.TemporaryDirectory() as temporary:
        os.environ["LIFTPLAN_DB_SHOP"], folder = url, Path(temporary)
        with psycopg.connect(url, autocommit=True) as link, (path := folder / "orders.csv").open("wb") as file:
            link.execute(LINES.format(lines=args.lines, customers=args.lines // 12))
            server = psutil.Process(link.info.backend_pid).ppid()
            link.execute("VACUUM ANALYZE orders")
            with link.cursor().copy("COPY orders TO STDOUT (FORMAT csv, HEADER)") as rows:
                file.writelines(rows)
        for label, step in {"Read alone": read, "Loaded into a campaign": load}.items():
            runs = [
                [apart(measure, step, s, folder, server) for s in (str(path), "db:shop/orders")]
                for _ in range(args.repeats)
            ]
            (csv, csv_cpu), (table, table_cpu) = map(min, zip(*runs, strict=True))
            print(
                f"{label}: CSV {csv:.1f} s, PostgreSQL {table:.1f} s, {table / csv:.2f} times as long "
                f"(CPU: {csv_cpu:.1f} s and {table_cpu:.1f} s, {table_cpu / csv_cpu:.2f} times)",
                flush=True,
            )


if __name__ == "__main__":
    main()
