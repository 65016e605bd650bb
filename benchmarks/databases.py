"""Time order lines from PostgreSQL beside the same rows as CSV. It starts a server of its own, on the same cores.

python -m benchmarks.databases --lines 5000000
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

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


def measure(step, source: str, folder: Path) -> tuple[float, float]:
    clock, cpu = time.perf_counter(), time.process_time()
    step(source, folder)
    return time.perf_counter() - clock, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    args = parser.parse_args()
    with postgres() as url, tempfile.TemporaryDirectory() as temporary:
        os.environ["LIFTPLAN_DB_SHOP"], folder = url, Path(temporary)
        with psycopg.connect(url, autocommit=True) as link, (path := folder / "orders.csv").open("wb") as file:
            link.execute(LINES.format(lines=args.lines, customers=args.lines // 12))
            link.execute("VACUUM ANALYZE orders")
            with link.cursor().copy("COPY orders TO STDOUT (FORMAT csv, HEADER)") as rows:
                file.writelines(rows)
        for label, step in {"Read alone": read, "Loaded into a campaign": load}.items():
            runs = [
                [apart(measure, step, s, folder) for s in (str(path), "db:shop/orders")] for _ in range(args.repeats)
            ]
            (csv, csv_cpu), (table, table_cpu) = map(min, zip(*runs, strict=True))
            print(
                f"{label}: CSV {csv:.1f} s, PostgreSQL {table:.1f} s, {table / csv:.2f} times as long "
                f"(CPU without the server's: {csv_cpu:.1f} s and {table_cpu:.1f} s)",
                flush=True,
            )


if __name__ == "__main__":
    main()
