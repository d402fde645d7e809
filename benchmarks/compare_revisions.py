"""Time the survey's jobs in this checkout and in another, alternating between the two."""

import argparse
import logging
import multiprocessing
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

SECTIONS = ("behaviours", "metrics", "files", "analyses", "dynamics", "histories", "estimates")

MIN_REPEATS, MAX_REPEATS, TARGET_SECONDS = 10, 200, 1.5


def serve_timings(checkout: Path, connection: Connection, options: argparse.Namespace) -> None:
    """Import Tieform from `checkout`. For each job, send its name, then a time on each request."""
    sys.path.insert(0, str(checkout / "src"))
    from survey.runner import list_jobs, time_once

    logging.getLogger("tieform").setLevel(logging.ERROR)
    for section in options.sections:
        for job in list_jobs(section, options.only):
            task = job.prepare(int(job.size * options.scale))
            time_once(task)  # compiles
            connection.send(f"{job.name} | {job.input_name}")
            while connection.recv():
                connection.send(time_once(task))
    connection.send(None)


def measure_min_times(connections: list[Connection]) -> list[float]:
    """Return each worker's minimum time for its current job, and advance both to the next."""
    samples, deadline = [], time.monotonic() + TARGET_SECONDS
    while len(samples) < MIN_REPEATS or (
        len(samples) < MAX_REPEATS and time.monotonic() < deadline
    ):
        samples.append([])
        for connection in connections:
            connection.send(True)
            samples[-1].append(connection.recv())
    for connection in connections:
        connection.send(False)
    return [min(times) for times in zip(*samples, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the root of the other checkout")
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--only", default="", help="a regular expression for the survey's rows")
    parser.add_argument("--scale", type=float, default=1, help="a factor on the survey's sizes")
    options = parser.parse_args()
    if not (options.checkout / "src" / "tieform").is_dir():
        parser.error(f"{options.checkout} has no src/tieform")
    context, connections, ratios = multiprocessing.get_context("spawn"), [], []
    for checkout in (Path(__file__).parents[1], options.checkout):
        parent_end, worker_end = context.Pipe()
        context.Process(target=serve_timings, args=(checkout, worker_end, options)).start()
        worker_end.close()
        connections.append(parent_end)
    print("| Work | Input | This, s | Other, s | This ÷ other |\n|---|---|---|---|---|")
    while all(names := [connection.recv() for connection in connections]):
        own_seconds, other_seconds = measure_min_times(connections)
        ratios.append(own_seconds / other_seconds)
        print(
            f"| {names[0]} | {own_seconds:.3g} | {other_seconds:.3g} | {ratios[-1]:.2f} |",
            flush=True,
        )
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, maximum {max(ratios):.2f}")


if __name__ == "__main__":
    main()
