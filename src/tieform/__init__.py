"""Tieform: simulate, measure and estimate how social networks form and change.

Example:
    >>> import tieform
    >>> tieform.run("preferential", set={"steps": 2, "arrivals": 10}).network.node_count
    20
"""

from typing import Any

from tieform.core.imports import import_without_collection

__version__ = "0.1.0"

# Each public name and its module. They load on first use, so that `--help` is quick.
_PUBLIC_MODULES = {
    "Agent": "tieform.agents.agent",
    "Attribute": "tieform.agents.contract",
    "Behaviour": "tieform.agents.contract",
    "Category": "tieform.agents.influence.base",
    "ConvergenceError": "tieform.core.errors",
    "Influence": "tieform.agents.influence.base",
    "Model": "tieform.simulation.model",
    "Network": "tieform.network.network",
    "NumericAttribute": "tieform.agents.contract",
    "Probability": "tieform.core.settings",
    "Run": "tieform.api.run",
    "Term": "tieform.agents.terms.base",
    "TermView": "tieform.agents.terms.view",
    "TieformError": "tieform.core.errors",
    "View": "tieform.agents.contract",
    "app": "tieform.api.app",
    "behaviour": "tieform.agents.registry",
    "communities": "tieform.api.communities",
    "compare": "tieform.api.compare",
    "estimate": "tieform.api.estimate",
    "experiment": "tieform.api.experiment",
    "export": "tieform.api.export",
    "fit": "tieform.api.fit",
    "gallery": "tieform.simulation.scenario.gallery",
    "influence": "tieform.agents.registry",
    "kernel": "tieform.core.kernels",
    "lab": "tieform.api.lab",
    "labs": "tieform.api.lab",
    "measure": "tieform.api.measure",
    "metric": "tieform.analysis.metrics.registry",
    "new": "tieform.simulation.scenario.gallery",
    "read": "tieform.io.reader",
    "rules": "tieform.api.rules",
    "run": "tieform.api.run",
    "schema": "tieform.simulation.scenario.json_schema",
    "synth": "tieform.api.synth",
    "term": "tieform.agents.registry",
    "why": "tieform.api.why",
}
__all__ = list(_PUBLIC_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC_MODULES:
        raise AttributeError(f"module 'tieform' has no attribute {name!r}")
    return getattr(import_without_collection(_PUBLIC_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
