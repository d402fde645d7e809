"""Distributing an experiment's missing runs to workers, in batches of adaptive size."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

import pandas as pd

from tieform.simulation.experiments.design import Design
from tieform.simulation.experiments.results import build_key_table
from tieform.simulation.experiments.runs import (
    Batch,
    ModelRunner,
    Record,
    StartReference,
    resolve_start,
    run_batch,
)
from tieform.simulation.experiments.store import RunStore
from tieform.simulation.workers.plugin_bundle import PluginBundle, build_bundle
from tieform.simulation.workers.pools import Pool, WorkerFailure, create_pool

TARGET_BATCH_SECONDS = 0.25
WORKER_STARTUP_SECONDS = 2.0
MAX_TRIAL_BYTES = 1e7  # a larger run is not timed in the main process first
MAX_CONSECUTIVE_CRASHES = 3
CRASH_MESSAGE = "Its worker process died on every attempt. It may have run out of memory."
SKIP_MESSAGE = (
    f"It was not tried, as the process died in {MAX_CONSECUTIVE_CRASHES} such runs in a row."
)


class Dispatcher:
    """Runs the replicates that the store lacks, and stores each batch when it finishes.

    Attributes:
        run_count: The number of distinct runs in the experiment.
        remaining_count: How many of them have neither been stored nor failed.
    """

    def __init__(self, design: Design, store: RunStore) -> None:
        self._design, self._store = design, store
        self._variants = {variant.digest: variant for variant in design.variants}
        self.run_count = design.settings.replicates * len(self._variants)
        self.remaining_count = sum(len(self._list_missing(digest)) for digest in self._variants)
        self._errors = {digest: dict[int, str]() for digest in self._variants}
        self._crash_counts = Counter[str]()  # by digest, since its last completed batch
        self._new_batches, self._retries = self._iter_batches(), deque[Batch]()
        self._batch_size, self._seconds_per_run = 1, 0.0
        self._plugins: PluginBundle | None = None

    def run(
        self,
        workers: int | None,
        scheduler: str | None,
        on_progress: Callable[[int], None],
        run_model: ModelRunner | None = None,
    ) -> None:
        """Run the remaining replicates. `on_progress` receives the number that have ended.

        With `workers=1` and no user code, the runs are in the calling thread. Only then is
        `run_model` used, in place of `Model.run_model`.
        """
        design, trial_end = self._design, time.perf_counter() + WORKER_STARTUP_SECONDS / 4

        def is_faster_without_workers() -> bool:
            is_timing = self._batch_size == 1 and time.perf_counter() < trial_end
            remaining_seconds = self.remaining_count * self._seconds_per_run
            return is_timing or remaining_seconds < 2 * WORKER_STARTUP_SECONDS

        # User code never runs in the main process, so that a crash loses only one run.
        use_main_process = scheduler is None and not design.user_code
        if use_main_process and workers == 1:
            self._run_in_pool(Pool(), on_progress, run_model=run_model)
        elif use_main_process and workers is None and design.memory_bytes < MAX_TRIAL_BYTES:
            self._run_in_pool(Pool(), on_progress, is_faster_without_workers)
        if count := self.remaining_count:
            self._plugins = build_bundle(design.user_code) if design.user_code else None
            pool = create_pool(workers, scheduler, count, design.memory_bytes, use_main_process)
            with pool:
                self._run_in_pool(pool, on_progress)

    def tabulate_failures(self) -> pd.DataFrame:
        """Return a row for each failed run: its cell, `arm`, `replicate`, `seed` and `error`."""
        rows = [
            (index, replicate, self._design.get_replicate_seed(replicate), error)
            for index, variant in enumerate(self._design.variants)
            for replicate, error in sorted(self._errors[variant.digest].items())
        ]
        failures = pd.DataFrame(rows, columns=["variant", "replicate", "seed", "error"])
        keys = build_key_table(self._design).iloc[failures.pop("variant").astype(int)]
        return pd.concat([keys.reset_index(drop=True), failures], axis=1)

    def _list_missing(self, digest: str) -> list[int]:
        stored = self._store.list_replicates(digest)
        return [index for index in range(self._design.settings.replicates) if index not in stored]

    def _iter_batches(self) -> Iterator[Batch]:
        for digest in self._variants:
            missing = iter(self._list_missing(digest))
            while replicates := list(islice(missing, self._batch_size)):
                yield self._make_batch(digest, replicates)

    def _make_batch(
        self, digest: str, replicates: Iterable[int], send_start: bool = False
    ) -> Batch:
        variant, start = self._variants[digest], None
        if variant.start_digest:
            network = variant.start_network if send_start else None
            start = StartReference(variant.start_digest, network)
        seeds = {replicate: self._design.get_replicate_seed(replicate) for replicate in replicates}
        return Batch(digest, variant.scenario, start, seeds, self._plugins)

    def _run_in_pool(
        self,
        pool: Pool,
        on_progress: Callable[[int], None],
        should_continue: Callable[[], bool] = lambda: True,
        run_model: ModelRunner | None = None,
    ) -> None:
        def get_next_batch() -> Batch | None:
            while self._retries or should_continue():
                batch = self._retries.popleft() if self._retries else next(self._new_batches, None)
                if batch is None or self._crash_counts[batch.digest] < MAX_CONSECUTIVE_CRASHES:
                    return batch
                self._record_outcomes(batch, dict.fromkeys(batch.seeds, SKIP_MESSAGE))
            return None

        function = run_batch if run_model is None else partial(run_batch, run_model=run_model)
        for batch, result in pool.run_jobs(function, get_next_batch):
            if result is None:
                self._retries.append(self._make_batch(batch.digest, batch.seeds, send_start=True))
            elif not isinstance(result, WorkerFailure):
                outcomes, self._seconds_per_run = result
                target_size = int(TARGET_BATCH_SECONDS / self._seconds_per_run)
                max_size = min(4 * self._batch_size, self.remaining_count // (2 * pool.size))
                self._batch_size = max(1, min(target_size, max_size))
                self._record_outcomes(batch, outcomes)
                del self._crash_counts[batch.digest]
            elif len(batch.seeds) == 1:
                self._record_outcomes(batch, dict.fromkeys(batch.seeds, CRASH_MESSAGE))
                self._crash_counts[batch.digest] += 1
            else:  # run the replicates singly, to find the one that crashes
                self._retries.extend(self._make_batch(batch.digest, [i]) for i in batch.seeds)
            on_progress(self.run_count - self.remaining_count)
        resolve_start.cache_clear()

    def _record_outcomes(self, batch: Batch, outcomes: Mapping[int, Record | str]) -> None:
        records = {i: outcome for i, outcome in outcomes.items() if isinstance(outcome, Record)}
        errors = {i: outcome for i, outcome in outcomes.items() if isinstance(outcome, str)}
        self._store.add_records(batch.digest, records)
        self._errors[batch.digest] |= errors
        self.remaining_count -= len(outcomes)
        if unfinished := [replicate for replicate in batch.seeds if replicate not in outcomes]:
            self._retries.append(self._make_batch(batch.digest, unfinished))
