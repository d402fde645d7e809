"""`estimate` for a panel, by a stochastic actor-oriented model."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from tieform.api.estimate_progress import track_open_ended_work
from tieform.api.estimate_what_if import write_what_if
from tieform.api.request import Request
from tieform.core.errors import ConvergenceError, TieformError
from tieform.core.progress import DeferredInterrupt, announce_compilation, log_notes, show_progress
from tieform.inference.actor_oriented.notes import list_missing_code_notes
from tieform.inference.actor_oriented.results import PanelEstimation, summarise_convergence
from tieform.inference.actor_oriented.scenario import build_fitted_scenario, write_fitted_scenario
from tieform.inference.actor_oriented.specification import estimate_actor_model
from tieform.io.inputs import ReadOptions
from tieform.network.network import Network

_RUNS_PER_HALF = 1000  # after this many simulations, a progress bar has covered half of the rest
_UTILITY_COLUMNS = ["outcome", "ego", "alter", "utility"]


def estimate_panel(
    network: Network,
    source: Network | Sequence[str | PathLike[str]],
    request: Request,
    data_notes: list[str],
    progress: bool | None,
    terms: list[str],
    outcomes: list[str],
    outcome_terms: list[str],
    group: str | None,
) -> PanelEstimation:
    """Estimate the model, and write the output if `request` has a directory.

    `source` is what the fitted scenario starts from: the panel's files, or else `network`.

    Raises:
        ConvergenceError: If the fit has not converged. Nothing is then written.
    """
    request.emit_audits(network)
    seed = int(request.seed or 0)
    label = "Estimating ({:,.0f} simulations)"
    with track_open_ended_work(label, _RUNS_PER_HALF, progress) as advance:
        model = estimate_actor_model(
            network, terms, outcomes, outcome_terms, group=group, seed=seed, progress=advance
        )
    missing_codes = ReadOptions(missing=request.reading.get("missing")).missing_codes
    code_notes = list_missing_code_notes(model.simulator.data, missing_codes)
    model = replace(model, notes=[*code_notes, *model.notes])
    notes = log_notes([*data_notes, *model.notes])
    if not model.converged:
        consequence = (
            "no estimate" if request.out is None else "no estimate, and nothing was written"
        )
        raise ConvergenceError(
            f"The fit has not converged, so there is {consequence}. {model.failure}",
            {"method": PanelEstimation.method, **summarise_convergence(model), "notes": notes},
        )
    result = PanelEstimation(network, model, None, notes, seed)
    try:
        result.scenario = {"seed": seed} | build_fitted_scenario(model, source, request.reading)
    except TieformError as error:
        result.notes += log_notes([f"There is no fitted.yaml. {error}"])
    if request.out is not None:
        command = request.format_command(
            term=terms, outcome=outcomes, outcome_term=outcome_terms, group=group
        )
        _write_estimation(result, request, command, progress)
    return result


def _write_estimation(
    result: PanelEstimation, request: Request, command: str, progress: bool | None
) -> None:
    from tieform.report.coefficient_table import write_paper_tables
    from tieform.report.panel_text import describe_fit, format_panel_table

    if request.report:
        _simulate_checks(result, progress)
    if result.scenario is not None and result.goodness_of_fit is not None:
        result.scenario["description"] += f" {describe_fit(result.goodness_of_fit)}"
    with request.write_output(result.summarise(), **_list_tables(result)) as directory:
        write_paper_tables(directory, format_panel_table(result))
        if result.scenario is not None:
            final_directory = Path(request.out or "").expanduser()
            notes = write_fitted_scenario(result.scenario, directory, final_directory)
            result.notes += log_notes(notes)
            write_what_if(result, directory)
        if request.report:
            from tieform.report.panel import write_panel_report

            write_panel_report(directory, result, title=request.title, command=command)


def _simulate_checks(result: PanelEstimation, progress: bool | None) -> None:
    """Run the report's simulations. After Ctrl-C, the report goes without them."""
    with (
        DeferredInterrupt("Stopping the simulations, and keeping the estimate.") as interrupt,
        announce_compilation(),
        show_progress("Checking the model", 1, progress, is_slow=True) as update,
    ):

        def advance(share: float) -> None:
            if interrupt.is_requested:
                raise InterruptedError
            update(share)

        try:
            result.simulate_checks(advance)
        except InterruptedError:
            result.notes += log_notes(["The report’s simulations were interrupted."])


def _list_tables(result: PanelEstimation) -> dict[str, pd.DataFrame]:
    """Return the tables that have rows, by the stems of their files."""
    similarity = (result.similarity or {}).values()
    parts = {
        "coefficients": [result.coefficients],
        "goodness_of_fit": [test.tabulate() for test in result.goodness_of_fit or []],
        "similarity_shares": [each.shares for each in similarity if each.shares is not None],
    }
    for stem, tables in (
        ("selection", result.selection_tables),
        ("influence", result.influence_tables),
    ):
        parts[stem] = [
            table.stack().reset_index(name="utility").assign(outcome=name)[_UTILITY_COLUMNS]
            for name, table in tables.items()
        ]
    return {stem: pd.concat(tables) for stem, tables in parts.items() if tables}
