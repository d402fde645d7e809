"""`estimate` for timed ties, by a conditional logit."""

import itertools
from typing import Any

from tieform.api.estimate_progress import track_open_ended_work
from tieform.api.estimate_what_if import write_what_if
from tieform.api.request import Request
from tieform.core.errors import TieformError
from tieform.core.progress import DeferredInterrupt, announce_compilation, log_notes, show_progress
from tieform.inference.adequacy import ADEQUACY_RUN_COUNT, Adequacy
from tieform.inference.conditional_logit.default_terms import estimate_default_model
from tieform.inference.conditional_logit.diagnostics import (
    format_term_options,
    list_bias_notes,
    list_missing_value_controls,
)
from tieform.inference.conditional_logit.estimator import estimate_choice_model
from tieform.inference.conditional_logit.results import Estimation
from tieform.inference.conditional_logit.returns import parse_returned_ties
from tieform.inference.conditional_logit.scenario import build_fitted_scenario
from tieform.inference.scenario_adequacy import assess_scenario, count_affordable_runs
from tieform.network.network import Network
from tieform.simulation.scenario.categorical import format_scenario

SIMULATION_TIMEOUT_SECONDS = 120
_PASSES_PER_HALF = 6  # after this many passes, a progress bar has covered half of what remains


def estimate_timed_ties(
    network: Network,
    request: Request,
    data_notes: list[str],
    progress: bool | None,
    terms: list[str],
    returned_ties: str | None,
) -> Estimation:
    """Estimate the model, and write the output if `request` has a directory."""
    _check_times(network)
    result = _estimate_choices(network, terms, parse_returned_ties(returned_ties), progress)
    result.notes[:0] = data_notes
    request.emit_audits(network)
    log_notes(result.notes)
    if request.out is not None:
        command = request.format_command(term=terms, returned_ties=returned_ties)
        _write_estimation(result, request, command, progress)
    return result


def _check_times(network: Network) -> None:
    if network.tie_time is None and network.audit and (column := network.audit.time_candidate):
        raise TieformError(
            "The ties have no times, and an estimate needs the order in which they formed. If the "
            f"column {column!r} is when agents arrived, give --time {column!r}."
        )


def _estimate_choices(
    network: Network, terms: list[str], separate: bool | None, progress: bool | None
) -> Estimation:
    with track_open_ended_work("Estimating", _PASSES_PER_HALF, progress) as advance:
        if terms:
            model = estimate_choice_model(
                network, terms, progress=advance, separate_returns=separate
            )
        else:
            model = estimate_default_model(network, progress=advance, separate_returns=separate)
    model.likelihood.progress = None
    bias_notes = list_bias_notes(model)
    if controls := list_missing_value_controls(model.likelihood.sequence, terms):
        options = format_term_options(controls)
        bias_notes += [f"Missing values bias homophily towards 0. To correct that, add {options}."]
    notes, scenario = [*model.notes, *bias_notes], None
    try:
        with announce_compilation():
            scenario = build_fitted_scenario(network, model)
    except TieformError as error:
        notes.append(f"There is no fitted.yaml, and no goodness of fit. {error}")
    return Estimation(network, model, scenario, notes, bias_notes=bias_notes)


def _write_estimation(
    result: Estimation, request: Request, command: str, progress: bool | None
) -> None:
    """Write the output directory. With a report, first set the `adequacy` of `result`."""
    from tieform.report.coefficient_table import write_paper_tables
    from tieform.report.estimate_text import format_estimation_table

    likelihood = result.model.likelihood
    with track_open_ended_work("Checking the model", _PASSES_PER_HALF, progress) as advance:
        likelihood.progress = advance
        _, curve = result.ranking, result.attachment_curve if request.report else None
        likelihood.progress = None
    if request.report and result.scenario is not None:
        result.adequacy, notes = _assess_fit(
            result.network, result.scenario, request.seed, progress
        )
        result.notes += log_notes(notes)
    tables = {"coefficients": result.coefficients, "attachment_curve": curve}
    paper_table = format_estimation_table(result)
    with request.write_output(result.summarise(), **tables) as directory:
        write_paper_tables(directory, paper_table)
        if result.scenario is not None:
            text = format_scenario({"seed": request.seed} | result.scenario)
            (directory / "fitted.yaml").write_text(text, "utf-8")
            write_what_if(result, directory)
        if request.report:
            from tieform.report.estimate import write_estimate_report

            write_estimate_report(directory, result, title=request.title, command=command)


def _assess_fit(
    network: Network, scenario: dict[str, Any], seed: int, progress: bool | None
) -> tuple[Adequacy | None, list[str]]:
    """Return the adequacy of `scenario`, and a note if it is missing or rests on few runs."""
    run_count, counter = count_affordable_runs(network), itertools.count(1)
    with (
        DeferredInterrupt("Stopping the simulations, and keeping the estimate.") as interrupt,
        announce_compilation() as timer,
        show_progress("Simulating", run_count, progress, is_slow=True) as update,
    ):
        deadline = timer.get_time() + SIMULATION_TIMEOUT_SECONDS
        try:
            adequacy = assess_scenario(
                network,
                scenario,
                seed,
                progress=lambda: update(next(counter)),
                should_stop=lambda: interrupt.is_requested or timer.get_time() > deadline,
            )
        except TieformError as error:  # the estimate does not depend on the runs
            return None, [f"A simulation failed, so the goodness of fit was not assessed. {error}"]
    finished_count, notes = adequacy.run_count if adequacy else 0, []
    if finished_count < ADEQUACY_RUN_COUNT:
        cause = "The network is large"
        if finished_count < run_count:
            cause = f"The simulations were stopped after {SIMULATION_TIMEOUT_SECONDS} seconds"
            cause = "The simulations were interrupted" if interrupt.is_requested else cause
        effect = f"rests on only {finished_count} runs" if adequacy else "was not assessed"
        notes.append(f"{cause}, so the goodness of fit {effect}.")
    return adequacy, notes
