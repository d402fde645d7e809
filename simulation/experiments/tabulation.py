"""An experiment's result tables, computed from its stored runs in bounded memory."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tieform.analysis.metrics.names import SHARE_METRICS, parse_metric_name
from tieform.core.kernels import Array
from tieform.simulation.experiments import verdicts
from tieform.simulation.experiments.design import Design, Variant
from tieform.simulation.experiments.draws import compute_basis
from tieform.simulation.experiments.panel_caveats import list_panel_caveats
from tieform.simulation.experiments.results import build_key_table, is_final_step
from tieform.simulation.experiments.store import RunStore
from tieform.simulation.experiments.verdicts import Moments
from tieform.simulation.scenario.schema import list_recorded_steps

MAX_BUFFERED_VALUES = 500_000
MAX_NOTES = 20
RELATIVE_TOLERANCE = 1e-13
_INTERVAL_COLUMNS = ("low", "high", "replicates")
_MEAN_COLUMNS = ("mean", "sd", *_INTERVAL_COLUMNS)
_EFFECT_COLUMNS = ("baseline", "mean", "effect", *_INTERVAL_COLUMNS, "pairing_gain", "p_value")


def tabulate_runs(
    design: Design, store: RunStore, results_path: Path
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Write the metrics of every run to `results_path`, and return the effects, means and notes."""
    reader, keys = _RunReader(design, store), build_key_table(design)
    means, effects = _SummaryBuilder(reader.metrics), _SummaryBuilder(reader.metrics)
    basis, extra_columns = compute_basis(design.draws), ("estimation_sd",) * bool(design.drawn_keys)
    with closing(_ResultsWriter(results_path, design, keys, reader.is_integer)) as writer:
        for index, variant in enumerate(design.variants):
            baseline, scenario = design.cells[index // len(design.cells[0])][0], variant.scenario
            steps = np.array(list_recorded_steps(scenario["steps"], scenario["record_every"]))
            shape = len(reader.metrics), len(steps)
            moments, *paired = (Moments(shape, each) for each in (basis, None, None, basis))
            for replicates in reader.iter_chunks(len(steps)):
                stored, runs = reader.read_runs(variant, replicates, len(steps))
                writer.append(index, stored, runs[stored - replicates.start])
                moments.add(values := reader.select_metrics(runs))
                if variant is not baseline:
                    baseline_runs = reader.read_runs(baseline, replicates, len(steps))[1]
                    _add_pairs(paired, reader.select_metrics(baseline_runs), values)
            summary = {"mean": moments.mean, "sd": np.sqrt(moments.variance)}
            means.add(index, steps, summary | _summarise_interval(moments))
            if variant is not baseline:
                effects.add(index, steps, _summarise_effects(*paired))
    effect_table = effects.build_table(keys, _EFFECT_COLUMNS + extra_columns)
    effect_table = verdicts.add_verdicts(effect_table, is_final_step(effect_table))
    notes = reader.notes + verdicts.describe_missing_verdicts(effect_table)
    mean_table = means.build_table(keys, _MEAN_COLUMNS + extra_columns)
    return effect_table, mean_table, notes + list_panel_caveats(design, mean_table)


def _add_pairs(moments: Sequence[Moments], baseline: Array, arm: Array) -> None:
    """Add the complete pairs to the moments of the baseline, the arm and their difference."""
    # Floating-point error can be biased, and would then count as a significant effect.
    difference = np.where(np.isclose(arm, baseline, RELATIVE_TOLERANCE, atol=0), 0, arm - baseline)
    nan_if_incomplete = 0 * difference
    moments[0].add(baseline + nan_if_incomplete)
    moments[1].add(arm + nan_if_incomplete)
    moments[2].add(difference)


def _summarise_interval(moments: Moments) -> dict[str, Array]:
    estimation_sd = np.sqrt(moments.estimation_variance)
    return moments.interval | {"replicates": moments.count, "estimation_sd": estimation_sd}


def _summarise_effects(baseline: Moments, arm: Moments, difference: Moments) -> dict[str, Array]:
    paired_variance = np.where(difference.variance > 0, difference.variance, np.nan)
    return _summarise_interval(difference) | {
        "baseline": baseline.mean,
        "mean": arm.mean,
        "effect": difference.mean,
        "pairing_gain": (baseline.variance + arm.variance) / paired_variance,
        "p_value": verdicts.compute_p_values(difference),
    }


class _RunReader:
    """Reads stored runs into arrays with the union of their columns, and NaN for missing ones."""

    def __init__(self, design: Design, store: RunStore) -> None:
        self._store, self._replicate_count = store, design.settings.replicates
        self.is_integer, notes = {"step": True}, dict[str, None]()
        for variant in design.variants:
            headers = store.read_headers(variant.digest, self._replicate_count)
            for header in map(json.loads, headers):
                for name, is_integer in header["columns"].items():
                    self.is_integer[name] = self.is_integer.get(name, True) and is_integer
                notes |= dict.fromkeys(header["notes"])
        self.notes = list(notes)[:MAX_NOTES]
        self._indexes = {name: index for index, name in enumerate(self.is_integer)}
        excluded = {"step", *(f"{name}_error" for name in self._indexes)}
        self.metrics = [name for name in self._indexes if name not in excluded]
        self._metric_indexes = [self._indexes[name] for name in self.metrics]
        self._get_layout = lru_cache(self._compute_layout)

    def _compute_layout(self, header: str) -> tuple[list[int], list[int], list[int]]:
        """Return the indexes of a run's columns, of the groups it lacks, and of a sibling of each.

        The share of an absent group is 0 wherever that of its sibling group is defined.
        """
        present = {name: self._indexes[name] for name in json.loads(header)["columns"]}
        by_metric = {parse_metric_name(name).base: index for name, index in present.items()}
        siblings = {
            index: by_metric[metric]
            for name, index in self._indexes.items()
            if name not in present and (metric := parse_metric_name(name).base) in by_metric
            if metric in SHARE_METRICS
        }
        return list(present.values()), list(siblings), list(siblings.values())

    def iter_chunks(self, step_count: int) -> Iterator[range]:
        size = max(1, MAX_BUFFERED_VALUES // (step_count * len(self._indexes)) // 4)
        for first in range(0, self._replicate_count, size):
            yield range(first, min(first + size, self._replicate_count))

    def read_runs(
        self, variant: Variant, replicates: range, step_count: int
    ) -> tuple[Array, Array]:
        """Return the stored replicates, and an array by replicate, column and step."""
        records = self._store.read_records(variant.digest, replicates)
        runs = np.full((len(replicates), len(self._indexes), step_count), np.nan)
        for replicate, record in records.items():
            present, absent, siblings = self._get_layout(record.header)
            run = runs[replicate - replicates.start]
            run[present] = np.frombuffer(record.values).reshape(-1, step_count)
            run[absent] = 0 * run[siblings]
        return np.array(list(records), np.int64), runs

    def select_metrics(self, runs: Array) -> Array:
        """Return the metric columns of `runs`, with NaN for infinite values."""
        values = runs[:, self._metric_indexes]
        return np.where(np.isinf(values), np.nan, values)


class _ResultsWriter:
    """Buffers runs, and writes them to a Parquet file with a row for each run and step."""

    def __init__(
        self, path: Path, design: Design, keys: pd.DataFrame, is_integer: dict[str, bool]
    ) -> None:
        from pyarrow import parquet

        self._design, self._keys = design, pa.Table.from_pandas(keys, preserve_index=False)
        is_integer = {"replicate": True, "seed": True} | is_integer
        fields = [(name, pa.int64() if is_integer[name] else pa.float64()) for name in is_integer]
        self._schema = pa.schema([*self._keys.schema, *fields])
        self._file = parquet.ParquetWriter(path, self._schema)
        self._blocks, self._value_count = list[Array](), 0

    def append(self, variant_index: int, replicates: Array, runs: Array) -> None:
        seeds = [self._design.get_replicate_seed(replicate) for replicate in replicates.tolist()]
        keys = np.array([np.full(len(seeds), variant_index), replicates, seeds], float)
        columns = runs.transpose(1, 0, 2).reshape(runs.shape[1], -1)
        self._blocks.append(np.vstack([keys.repeat(runs.shape[2], axis=1), columns]))
        self._value_count += self._blocks[-1].size
        if self._value_count > MAX_BUFFERED_VALUES:
            self._flush()

    def _flush(self) -> None:
        variant_indexes, *values = np.hstack(self._blocks)
        self._blocks, self._value_count = [], 0
        columns = self._keys.take(variant_indexes.astype(np.int64)).columns
        columns += [pa.array(column, from_pandas=True) for column in values]
        self._file.write_table(pa.table(columns, self._schema.names).cast(self._schema, safe=False))

    def close(self) -> None:
        with self._file:
            if self._blocks:
                self._flush()


class _SummaryBuilder:
    """Collects statistics by metric and step into a table in long format."""

    def __init__(self, metrics: list[str]) -> None:
        self._metrics, self._blocks = metrics, list[dict[str, Array]]()

    def add(self, variant_index: int, steps: Array, statistics: Mapping[str, Array]) -> None:
        metric, step = np.meshgrid(np.arange(len(self._metrics)), steps, indexing="ij")
        block = {"variant": np.full(step.shape, variant_index), "metric": metric, "step": step}
        block |= statistics
        self._blocks.append({name: array.ravel() for name, array in block.items()})

    def build_table(self, keys: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        columns = {
            name: np.concatenate([np.zeros(0, np.int64), *(block[name] for block in self._blocks)])
            for name in ("variant", "metric", "step", *names)
        }
        columns["metric"] = np.array(self._metrics, object)[columns["metric"]]
        return keys.iloc[columns.pop("variant")].reset_index(drop=True).assign(**columns)
