"""Timing each job and its peers at a base size and at ten times that size."""

import ctypes
import gc
import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import numpy as np
from timing import Task, format_ratio, measure_process, time_call

SECTIONS: tuple[str, ...] = ("behaviours", "metrics", "files", "analyses", "commands")
SECTIONS += ("dynamics", "histories", "estimates", "change_commands")
PEER_TIMEOUT, TARGET_SECONDS, MAX_REPEATS, TARGET_RATIO = 10, 0.4, 5, 2
TaskFactory = Callable[[int], Task | list[str]]  # from a size to a call or a command line


@dataclass(frozen=True)
class Job:
    """One row of the survey.

    Attributes:
        size: The base size, in the unit that `input_name` states.
        prepare: Builds the input, which is not timed, and returns Tieform's task.
        peers: The same for each peer, by name.
        times_peer_setup: Whether a peer's preparation builds its graph, and so is timed.
    """

    name: str
    input_name: str
    size: int
    prepare: TaskFactory
    peers: Mapping[str, TaskFactory] = field(default_factory=dict)
    times_peer_setup: bool = False


def list_jobs(section: str, pattern: str) -> list[Job]:
    """Return the jobs of `section` that match the regular expression `pattern`."""
    jobs = import_module(f"survey.{section}").iter_jobs()
    return [job for job in jobs if re.search(pattern, f"{job.name}, {job.input_name}")]


def print_table(jobs: list[Job], scale: float) -> None:
    columns = ["Work", "Input", "Size", "Time, s", "Memory, MB"]
    columns += ["Fastest peer, s", "Ratio", "Target"] * any(job.peers for job in jobs)
    columns += ["Ratio if its graph is already built"] * any(job.times_peer_setup for job in jobs)
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for job in jobs:
        cells = _measure_row(job, job.size and max(10, int(job.size * scale)))
        print(f"| {' | '.join(cells[: len(columns)])} |", flush=True)


def _measure_row(job: Job, base_size: int) -> list[str]:
    own_times, memory, fastest_peers, prebuilt_times, peers = [], [], [], [], dict(job.peers)
    for size in (base_size, 10 * base_size) if base_size else (0,):
        seconds, megabytes, is_estimate = _measure_own(job.prepare(size), warm_up=not own_times)
        own_times.append(seconds)
        memory.append(f"{max(0, megabytes):,.0f}")
        timings = {name: _time_peer(peers[name], size, job.times_peer_setup) for name in peers}
        if timings:
            fastest_peers.append(min((total, name) for name, (total, _) in timings.items()))
            prebuilt_times.append(min(prebuilt for _, prebuilt in timings.values()))
            cutoff = max(0.2, 4 * prebuilt_times[-1])  # slower peers skip the larger size
            peers = {name: peers[name] for name in peers if timings[name][1] <= cutoff}

    def format_ratios(times: Iterable[float]) -> str:
        pairs = zip(times, own_times, strict=False)
        return " → ".join(_mark_timeout(peer) + format_ratio(peer / own) for peer, own in pairs)

    peer_times = [seconds for seconds, _ in fastest_peers]
    peer_names = " → ".join(dict.fromkeys(name for _, name in fastest_peers))
    peer_cell = " → ".join(
        _mark_timeout(seconds) + _format_seconds(seconds) for seconds in peer_times
    )
    is_missed = any(
        peer < TARGET_RATIO * own for peer, own in zip(peer_times, own_times, strict=False)
    )
    return [
        job.name + " (estimated)" * is_estimate,
        job.input_name,
        f"{base_size:,}" if base_size else "",
        " → ".join(map(_format_seconds, own_times)),
        " → ".join(memory),
        f"{peer_names} {peer_cell}".strip(),
        format_ratios(peer_times),
        f"{TARGET_RATIO}×{', missed' * is_missed}" if peer_times else "",
        format_ratios(prebuilt_times),
    ]


def _format_seconds(seconds: float) -> str:
    return np.format_float_positional(seconds, 2 + (seconds > 1), fractional=False, trim="-")


def _mark_timeout(seconds: float) -> str:
    return ">" * (seconds >= PEER_TIMEOUT)


def _measure_own(task: Task | list[str], warm_up: bool) -> tuple[float, float, bool]:
    """Return the seconds, the peak megabytes, and whether the result contains an estimate."""
    if isinstance(task, list):
        return *measure_process(task), False
    if warm_up:
        task()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak resident set size
    baseline, start = _read_megabytes("VmRSS"), time.perf_counter()
    result = task()
    times, megabytes = [time.perf_counter() - start], _read_megabytes("VmHWM") - baseline
    is_estimate = any(name.endswith("_error") for name in getattr(result, "metrics", ()))
    del result
    while _should_repeat(times):
        times.append(time_call(task))
    return min(times), megabytes, is_estimate


def _read_megabytes(name: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0]) / 1000


def _should_repeat(times: list[float]) -> bool:
    return len(times) < MAX_REPEATS and sum(times) < TARGET_SECONDS * (3 if len(times) < 2 else 1)


def time_once(task: Task | list[str]) -> float:
    return measure_process(task)[0] if isinstance(task, list) else time_call(task)


def _time_peer(prepare: TaskFactory, size: int, times_setup: bool) -> tuple[float, float]:
    """Return a peer's time with and without its setup. It runs in a process that can be killed."""

    def run_peer() -> None:
        gc.freeze()  # or the peer's collections would traverse Tieform's objects
        task, total_times, task_times = None if times_setup else prepare(size), [], []
        sender.send(None)
        while _should_repeat(total_times):
            start = time.perf_counter()
            task = prepare(size) if times_setup else task  # a graph may cache results
            setup_seconds = time.perf_counter() - start
            task_times.append(time_once(task))
            total_times.append(setup_seconds + task_times[-1])
            sender.send((min(total_times), min(task_times)))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=run_peer)
    process.start()
    sender.close()
    receiver.recv()
    times, timed_out = (PEER_TIMEOUT, PEER_TIMEOUT), False
    with suppress(EOFError):
        while receiver.poll(PEER_TIMEOUT):
            times = receiver.recv()
        process.kill()
        timed_out = True
    process.join()
    if process.exitcode and not timed_out:
        raise RuntimeError(f"A peer exited with {process.exitcode} at size={size}.")
    return times
