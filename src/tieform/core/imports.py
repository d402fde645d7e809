"""Importing large libraries without the cost of garbage collection."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def import_without_collection(name: str) -> ModuleType:
    """Import the module `name`, and spare the collector the long-lived objects that this creates.

    They go straight to the oldest generation, unless the application has frozen objects itself.
    """
    if name in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        if gc.get_freeze_count() == 0:
            gc.freeze()
            gc.unfreeze()
        gc.enable()
