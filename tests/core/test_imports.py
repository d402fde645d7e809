"""Imports during which the garbage collector does not run."""

import gc
import sys

import pytest

from tieform.core.imports import import_without_collection

SOURCE = "import gc\nwas_collecting = gc.isenabled()\n"


@pytest.fixture
def module_path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "imported_once.py"
    sys.modules.pop("imported_once", None)
    gc.enable()


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_collector_is_paused_and_its_state_restored(module_path, is_enabled):
    module_path.write_text(SOURCE)
    (gc.enable if is_enabled else gc.disable)()
    had_frozen_objects = gc.get_freeze_count() > 0
    assert not import_without_collection("imported_once").was_collecting
    assert (gc.isenabled(), gc.get_freeze_count() > 0) == (is_enabled, had_frozen_objects)


def test_the_collector_resumes_after_a_failed_import(module_path):
    module_path.write_text("raise ImportError('missing')")
    with pytest.raises(ImportError, match="missing"):
        import_without_collection("imported_once")
    assert gc.isenabled()
