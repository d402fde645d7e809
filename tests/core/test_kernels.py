"""The build that users get: no bounds checks in built-in kernels, and a robust disk cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.scenarios import list_ties, run_cli

import tieform

RELEASE_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name != "NUMBA_BOUNDSCHECK"
}
OUT_OF_BOUNDS_PLUGIN = """
import numpy, tieform

@tieform.behaviour("out_of_bounds")
class OutOfBounds(tieform.Behaviour):
    def choose(self, me):
        me.link(numpy.zeros(2, numpy.int64)[me.id])
"""
# Kernels count as built in, and so are cached, if their module is in the package.
SOURCE = """
from tieform.core.kernels import kernel

@kernel
def add_constant(value):
    return value + 0x12345678
"""
NESTED_STRUCT_SOURCE = """
import sys, numba, numpy
from tieform.core.kernels import kernel
from tieform.core.structs import Struct, call_kernel_at, compile_to_address

class Box(Struct):
    pass

@kernel
def read_code(outer, result):
    result.code = outer.inner.codes[1]

call = numba.njit(lambda address, outer, result: call_kernel_at(address, outer, result))
boxes = [Box(inner=Box(codes=numpy.full(8, 7, dtype))) for dtype in sys.argv[1:]]
for box in boxes * 2:
    call(compile_to_address(read_code, box, result := Box(code=0)), box._address, result)
    print(result.code, end=" ")
print(len(read_code.stats.cache_hits))
"""
CONSTANT = 0x12345678
needs_rlimit = pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
RUNNER = """
import importlib.util, sys
import tieform.core.kernels

if max_file_bytes := int(sys.argv[2]):
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
spec = importlib.util.spec_from_file_location("tieform.cached", "cached.py")
module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
print(module.add_constant(eval(sys.argv[1])), len(module.add_constant.stats.cache_hits))
"""


@pytest.fixture
def call_kernel(working_directory):
    """Return a function that calls the kernel in a new process, and detects a cache hit."""
    (working_directory / "cached.py").write_text(SOURCE)

    def call(value=1, max_file_bytes=0):
        process = subprocess.run(
            [sys.executable, "-Bc", RUNNER, str(value), str(max_file_bytes)],
            env=os.environ | {"NUMBA_CACHE_DIR": str(working_directory / "cache")},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert process.returncode == 0, process.stderr
        result, hit_count = process.stdout.split()
        assert result == str(value + CONSTANT)
        assert ("cannot be written" in process.stderr) == bool(max_file_bytes)
        return hit_count == "1"

    return call


def truncate(content):
    return content[: len(content) // 2]


def patch_machine_code(content):
    """Change the constant, which leaves a valid pickle and a valid object file."""
    return content.replace(CONSTANT.to_bytes(4, "little"), (CONSTANT + 1).to_bytes(4, "little"))


@pytest.mark.parametrize(
    ("suffix", "corrupt"), [("nbi", truncate), ("nbc", truncate), ("nbc", patch_machine_code)]
)
def test_corrupt_file_is_recompiled_and_replaced(working_directory, call_kernel, suffix, corrupt):
    assert not call_kernel()
    (path,) = working_directory.glob(f"cache/**/*.{suffix}")
    content = path.read_bytes()
    if corrupt(content) == content:
        pytest.skip("this processor's instructions do not hold the constant verbatim")
    path.write_bytes(corrupt(content))
    assert not call_kernel()
    assert call_kernel()


@needs_rlimit
def test_full_disk_does_not_stop_the_call(working_directory, call_kernel):
    assert not call_kernel(max_file_bytes=1)
    assert not [path for path in working_directory.glob("cache/**/*") if path.is_file()]


@needs_rlimit
def test_failed_write_does_not_leave_the_code_of_another_signature(working_directory, call_kernel):
    call_kernel(1)
    (index_path,) = working_directory.glob("cache/**/*.nbi")
    index_bytes = index_path.stat().st_size
    index_path.unlink()
    call_kernel(0.5, max_file_bytes=2 * index_bytes)  # enough for the index, but not the data
    assert index_path.exists()
    assert not call_kernel(0.5)


def test_build_without_bounds_checks_gives_the_same_ties(working_directory):
    run_cli(
        "run",
        "mixture",
        "--out",
        "out",
        "--no-report",
        "--set",
        "metrics=[]",
        env=RELEASE_ENVIRONMENT,
    )
    assert list_ties(tieform.read("out")) == list_ties(tieform.run("mixture").network)


def test_cached_kernels_for_two_layouts_of_a_nested_struct_stay_distinct(working_directory):
    (working_directory / "cached.py").write_text(NESTED_STRUCT_SOURCE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(working_directory / "cache")}
    loader = "import tieform; tieform.__path__.append('.'); import tieform.cached"
    for dtypes in (["i1"], ["i4"], ["i1", "i4"]):  # the first two compile, and the third loads
        command = [sys.executable, "-Bc", loader, *dtypes]
        output = subprocess.check_output(command, env=environment, text=True, timeout=120)
    assert output == "7 7 7 7 2\n"


def test_a_users_indexes_are_checked(working_directory):
    (working_directory / "plugin.py").write_text(OUT_OF_BOUNDS_PLUGIN)
    overrides = ["--set", "agents.stranger.behaviour=out_of_bounds", "--set", "metrics=[]"]
    process = run_cli(
        "run", "uniform", "--plugin", "plugin.py", "--json", *overrides, env=RELEASE_ENVIRONMENT
    )
    assert "for agent 2, the behaviour 'out_of_bounds' stopped: IndexError" in process.stderr


def test_cache_key_follows_only_top_level_imports(tmp_path):
    package = tmp_path / "tieform/core"
    shutil.copytree(Path(sys.modules[tieform.kernel.__module__].__file__).parent, package)
    (package.parent / "__init__.py").touch()
    header = "from tieform.core.kernels import kernel\n"
    (package / "caller.py").write_text(
        f"{header}from tieform.core.helper import helper\n"
        "def plot():\n    from tieform.core.not_imported import draw\n"
        "@kernel\ndef call(): return helper()"
    )
    command = [sys.executable, "-Bc", "from tieform.core.caller import call; print(call())"]
    environment = RELEASE_ENVIRONMENT | {"NUMBA_CACHE_DIR": "cache"}
    for value in "12":
        (package / "helper.py").write_text(f"{header}@kernel\ndef helper(): return {value}")
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        assert output.strip() == value
    assert len(list(tmp_path.glob("cache/**/caller.call*.nbi"))) == 2


def test_a_users_kernel_loads_a_struct_method_from_the_cache(tmp_path):
    code = (
        "import tieform; from tieform.core.streams import Stream\n"
        "print(tieform.kernel(lambda stream: stream.peek(3, 4))(stream := Stream(5, 'a')))\n"
        "print(stream.peek(3, 4), len(vars(Stream)['peek'].inline_dispatcher.stats.cache_hits))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for expected_hit_count in "01":
        output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        inlined_result, direct_result, hit_count = output.split()
        assert (inlined_result, hit_count) == (direct_result, expected_hit_count)


def test_an_unwritable_cache_only_causes_a_warning(tmp_path):
    (tmp_path / "file").touch()
    code = (
        "import networkx, tieform;"
        "print(tieform.measure(networkx.star_graph(3), metrics=['max_degree']).metrics)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    process = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert "'max_degree': 3" in process.stdout
    assert "cannot be written" in process.stderr
