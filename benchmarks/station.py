"""The station's speed and memory, through HTTP, with the shipped model and a million inspections stored.

    python benchmarks/station.py

Linux only: the server's CPU time and peak memory are read from /proc. docs/operations.md gives the method.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import httpx2
import numpy as np
import sqlalchemy as sa
from stand_in import jpegs, new_jpeg

from parcelscope.station.access import accounts, credentials
from parcelscope.station.parcels.search import Search, matching
from parcelscope.station.parcels.statistics import delay_bucket
from parcelscope.station.runtime.instance import Location, Station
from parcelscope.station.store import tables

CLIENTS, DAYS, REPEATS = 4, 365, 7
MONTH_AGO = (date.today() - timedelta(30)).isoformat()
SEARCHES = {
    "/queue": {"status": "queued", "order": "urgent"},
    "/releases": {"status": "unconfirmed", "order": "oldest"},
    "/search": {},
    "/search?tracking=T500": {"tracking": "T500"},
    f"/search?until={MONTH_AGO}": {"until": MONTH_AGO},
    "/search?kind=wet": {"kind": "wet"},
    "/search?kind=wet&status=held": {"kind": "wet", "status": "held"},
    "/search?carrier=c3": {"carrier": "c3"},
    "/search?carrier=c3&status=held": {"carrier": "c3", "status": "held"},
    "/search?supplier=s7&kind=wet": {"supplier": "s7", "kind": "wet"},
    "/search?delivery=D2": {"delivery": "D2"},
    "/search?status=released&cursor=5000": {"status": "released", "cursor": 5000},
}

# A year of history, the oldest first: 1% still open, 3% closed holds, and one in ten with predicted damage.
HISTORY = (
    """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :stored)
    INSERT INTO records SELECT i, printf('%032x', i), '' FROM n""",
    """INSERT INTO cases (number, created_at, tracking, status, recommended, rank, parcel, submitted_by) SELECT number,
        datetime('now', printf('-%d seconds', (:stored - number) * :days * 86400 / :stored)) || '.000000',
        'T' || number,
        CASE WHEN number % 397 = 0 THEN 'queued' WHEN number % 199 = 0 THEN 'unconfirmed'
             WHEN number % 401 = 0 THEN 'held' WHEN number % 33 = 0 THEN 'closed' ELSE 'released' END,
        'review', -1000 - number % 100, number, 'benchmark' FROM records""",
    "INSERT INTO identifiers SELECT number, tracking, true FROM cases",
    # Deliveries of 500 parcels, from 8 carriers and 200 suppliers.
    """UPDATE cases SET delivery = 'd' || (number / 500 + 1), line = tracking, carrier = 'c' || (number / 500 % 8),
        supplier = 's' || (number / 50 % 200), checkpoint = 'inbound', damaged = status IN ('held', 'closed')""",
    """INSERT INTO deliveries SELECT min(number) / 500 + 1, delivery, upper(delivery), carrier, NULL, count(*),
        '[]', '', min(created_at), 'benchmark', iif(max(number) < :stored - 2500, max(created_at), NULL), 'benchmark'
        FROM cases GROUP BY delivery""",
    "INSERT INTO manifest_lines SELECT number / 500 + 1, number, tracking, tracking, '{}' FROM cases",
    *(
        f"""INSERT INTO damage_tallies SELECT '{by}', date(created_at), {by}, damaged, count(*)
        FROM cases GROUP BY 2, 3, 4"""
        for by in ("carrier", "supplier", "delivery")
    ),
    """INSERT INTO damage SELECT number, CASE number % 30 WHEN 0 THEN 'wet' WHEN 10 THEN 'tear' ELSE 'crush' END,
        created_at, status FROM cases WHERE number % 10 = 0""",
)


def fill(station: Station, stored: int) -> None:
    """Rows are written straight into SQLite, since a million uploads would take a day."""
    chance = random.Random(0)
    with station.database.write() as db:
        db.exec_driver_sql("PRAGMA cache_size = -400000")
        for statement in HISTORY:
            db.execute(sa.text(statement), {"stored": stored, "days": DAYS})
        for back in range(1, DAYS):
            delays = {delay_bucket(chance.lognormvariate(6, 1.5)) for _ in range(1000)}
            names = [(name, 0) for name in ("release", "review", "hold", "reviewed", "confirmed", "overrides")]
            rows = [{"name": name, "bucket": bucket} for name, bucket in names + [("delay", one) for one in delays]]
            db.execute(tables.tallies.insert().values(day=date.today() - timedelta(back), total=9), rows)


def give_documents(station: Station, documents: list[str]) -> None:
    """Only the rows that the timed pages show get a full record. A million of those would fill gigabytes."""
    with station.database.write() as db:
        db.exec_driver_sql("DROP TRIGGER records_no_update")
        shown = [matching(Search(**search)).limit(50) for search in SEARCHES.values()]
        for query in [*shown, matching(Search(delivery="D2"))]:
            for number in db.scalars(query).all():
                empty = (tables.records.c.number == number) & (tables.records.c.document == "")
                db.execute(tables.records.update().where(empty), {"document": documents[number % len(documents)]})


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def time_uploads(client: httpx2.Client, pid: int, uploads: int) -> None:
    serial = count()

    def upload(_: int) -> float:
        number = next(serial)
        photo = new_jpeg(2, number)
        start = time.perf_counter()
        client.post(
            "/api/inspections", files={"photos": photo}, data={"tracking_number": f"B{number}"}
        ).raise_for_status()
        return time.perf_counter() - start

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(upload, range(2 * len(jpegs(2)))))
        start, cpu = time.perf_counter(), cpu_seconds(pid)
        waits = list(pool.map(upload, range(uploads)))
    wall, used = time.perf_counter() - start, cpu_seconds(pid) - cpu
    show(f"Inspections a second, {CLIENTS} clients", uploads / wall, "at least 15")
    show("Reply, 95th percentile, ms", 1000 * np.percentile(waits, 95), "at most 300")
    show("Server's CPU time an inspection, ms", 1000 * used / uploads)
    show("Cores that the server got", used / wall)


def time_manifest(client: httpx2.Client, pid: int, rows: int) -> str:
    """Returns the path of the delivery's page."""
    lines = (f"{340123450000000000 + row};Supplier {row % 200};standard;PO-{row}\n" for row in range(rows))
    manifest, cpu = "Tracking number;Supplier;Service;Order\n" + "".join(lines), cpu_seconds(pid)
    reply = client.post("/api/deliveries", files={"manifest": manifest.encode()}, data={"reference": "Large"})
    show(f"A manifest of {rows:,} rows, s", reply.elapsed.total_seconds(), f"CPU {cpu_seconds(pid) - cpu:.1f}")
    return f"/deliveries/{reply.raise_for_status().json()['id']}"


def time_page(client: httpx2.Client, pid: int, path: str) -> None:
    client.get(path).raise_for_status()
    cpu = cpu_seconds(pid)
    waits = [client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(REPEATS)]
    show(f"{path}, slowest, ms", 1000 * max(waits), f"at most 200; CPU {1000 * (cpu_seconds(pid) - cpu) / REPEATS:.0f}")


def show(name: str, figure: float, target: str = "") -> None:
    print(f"{name:<52}{figure:>8.1f}  {target}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--uploads", type=int, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Station(Location(Path(folder))) as station:
        fill(station, options.stored)
        with station.database.write() as db:
            token = credentials.grant(db, "benchmark", "token", accounts.add_user(db, "benchmark", "a", "admin").name)
        serve = [
            sys.executable,
            "-c",
            "from parcelscope.cli import main; main()",
            "serve",
            "--port=0",
            "--data",
            folder,
        ]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line)))
                with httpx2.Client(base_url=url, headers={"authorization": f"Bearer {token}"}, timeout=60) as client:
                    time_uploads(client, server.pid, options.uploads)
                    with station.database.read() as db:
                        real = sa.select(tables.records.c.document).where(tables.records.c.number > options.stored)
                        documents = list(db.scalars(real))
                    give_documents(station, documents)
                    for path in (*SEARCHES, "/dashboard", "/dashboard?days=90", "/deliveries", "/deliveries/d2"):
                        time_page(client, server.pid, path)
                    time_page(client, server.pid, time_manifest(client, server.pid, 100_000))
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
                show("Server's peak memory, MB", int(peak[1]) * 1024 / 1e6, "under 600")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
