"""The files that one browser tab has uploaded, in a private temporary directory."""

import gzip
import os
import re
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tieform.core.errors import TieformError, quote_value
from tieform.io.formats import list_sibling_paths
from tieform.page.upload_paths import UPLOAD_DIRECTORY_PREFIX

MAX_BYTES, MAX_EXPANDED_BYTES, MAX_FILES = 50_000_000, 100_000_000, 50
CHUNK_BYTES = 1 << 20  # Uvicorn closes a websocket after a message of more than 16 MiB
COMMAND_HINT = "The commands `tieform measure` and `tieform estimate` have no such limit."
LIMIT_MESSAGE = (
    f"The page takes up to {MAX_FILES} files, with {MAX_BYTES // 10**6} MB in total. {COMMAND_HINT}"
)
_MAX_NAME_BYTES = 200
_NODE_TABLE_NAME = re.compile(
    r"^(?!.*(?:nodexl|(?<![a-z])(?:edge|ties|links)|\.(?:gexf|gml|graphml|net|paj)\b))"
    r".*(?:node|agent|attrib|vertic|vertex|people|covariate|label)",
    re.IGNORECASE,
)
# A leading tilde would be expanded to a home directory, and libraries read hidden files' settings.
_UNSAFE_NAME_PARTS = r"[/\\\x00-\x1f\x7f]|^[~.]|[. ]$|^$"
if os.name == "nt":
    _UNSAFE_NAME_PARTS += r'|[<>:"|?*]|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))'


def sanitise_name(name: str) -> str:
    """Return `name` or, if it is not the name of a file within a directory, a similar one."""
    tail = name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore")
    return re.sub(_UNSAFE_NAME_PARTS, "_", tail, flags=re.IGNORECASE)


@dataclass(frozen=True)
class _Transfer:
    """Files that are being received. `mode` is that of `Uploads.begin_transfer`."""

    mode: str
    names: list[str]
    sizes: list[int]


class Uploads:
    """A tab's files, and the role of each. Nothing is created on disk before the first transfer.

    Attributes:
        names: The files, with the waves in their order.
        sizes: The size in bytes of each.
        node_table: The one among `names` that is the table of agents, if any.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.sizes: dict[str, int] = {}
        self.node_table: str | None = None
        self._transfer: _Transfer | None = None

    @cached_property
    def _root(self) -> TemporaryDirectory[str]:
        """A directory that only this user can read. It is deleted at exit, at the latest."""
        return TemporaryDirectory(prefix=UPLOAD_DIRECTORY_PREFIX, ignore_cleanup_errors=True)

    def get_directory(self, purpose: str = "files") -> Path:
        """Return a subdirectory of the tab's directory, by default that of its files."""
        (path := Path(self._root.name, purpose)).mkdir(exist_ok=True)
        return path

    @property
    def networks(self) -> list[str]:
        """The files with ties. That excludes the tables that the reader finds by their names."""
        names = [name for name in self.names if name != self.node_table]
        siblings = {path.name for name in names for path in list_sibling_paths(Path(name))}
        return [name for name in names if name not in siblings]

    def begin_transfer(self, files: Sequence[tuple[str, int]], mode: str) -> None:
        """Prepare to receive `files`, which are pairs of a name and a size in bytes.

        With the `mode` "waves" or "nodes", they are added in that role. With "replace" they
        replace all files, unless the only one is named like a table of agents.

        Raises:
            TieformError: If the files exceed a limit, or two have one name.
        """
        self.cancel_transfer()
        names, sizes = [sanitise_name(name) for name, _ in files], [size for _, size in files]
        if mode == "replace" and self.networks and len(names) == 1:
            mode = "nodes" if _NODE_TABLE_NAME.search(names[0]) else mode
        transfer = _Transfer(mode, names, sizes)
        kept = self._list_kept_names(transfer)
        byte_count = sum(sizes) + sum(self.sizes[name] for name in kept)
        if len(names) + len(kept) > MAX_FILES or byte_count > MAX_BYTES or min(sizes) < 0:
            raise TieformError(LIMIT_MESSAGE)
        folded = [name.casefold() for name in names]
        if duplicates := [name for name in names if folded.count(name.casefold()) > 1]:
            raise TieformError(f"Two files are named {quote_value(duplicates[0])}. Rename one.")
        for name in names:
            (self.get_directory("incoming") / name).touch()
        self._transfer = transfer

    def _list_kept_names(self, transfer: _Transfer) -> list[str]:
        replaced = {name.casefold() for name in transfer.names}
        replaced |= {(self.node_table or "").casefold()} if transfer.mode == "nodes" else set()
        kept = [name for name in self.names if name.casefold() not in replaced]
        return [] if transfer.mode == "replace" else kept

    @property
    def is_receiving(self) -> bool:
        """Whether a transfer has begun, and has neither finished nor been cancelled."""
        return self._transfer is not None

    def append_chunk(self, index: int, chunk: bytes | memoryview) -> None:
        """Append `chunk` to the transfer's file at `index`, which must not exceed its size."""
        assert self._transfer is not None
        name = self._transfer.names[index]
        with (self.get_directory("incoming") / name).open("ab") as stream:
            if stream.tell() + len(chunk) > self._transfer.sizes[index]:
                raise TieformError(f"{name} is larger than the browser said. Choose it again.")
            stream.write(chunk)

    def check_transfer(self) -> None:
        """Raise `TieformError` if a file is incomplete, or the files expand beyond the limit."""
        assert self._transfer is not None
        capacity = MAX_EXPANDED_BYTES
        for name, size in zip(self._transfer.names, self._transfer.sizes, strict=True):
            if (path := self.get_directory("incoming") / name).stat().st_size != size:
                raise TieformError(f"Only a part of {name} arrived. Choose it again.")
            # The reader explains a damaged file.
            with suppress(OSError, EOFError, zlib.error), gzip.open(path) as stream:
                capacity -= stream.seek(capacity + 1)
            if capacity < 0:
                limit = f"{MAX_EXPANDED_BYTES // 10**6} MB"
                raise TieformError(f"{name} expands beyond the page's {limit}. {COMMAND_HINT}")

    def finish_transfer(self) -> bool:
        """Give the received files their roles, and return whether they replaced all others."""
        transfer, self._transfer = self._transfer, None
        assert transfer is not None
        kept = self._list_kept_names(transfer)
        for name in set(self.names) - set(kept):
            self.remove_file(name)
        for name in transfer.names:
            (self.get_directory("incoming") / name).replace(self.get_directory() / name)
        self.sizes |= dict(zip(transfer.names, transfer.sizes, strict=True))
        self.names = sorted(kept + transfer.names, key=_get_natural_key)
        if kept != sorted(kept, key=_get_natural_key):  # the user has reordered them
            self.names = kept + sorted(transfer.names, key=_get_natural_key)
        networks = self.networks
        tables = [name for name in networks if _NODE_TABLE_NAME.search(name)]
        if transfer.mode == "nodes" and transfer.names[0] in networks:
            self.node_table = transfer.names[0]
        elif not kept and len(tables) == 1 < len(networks):
            self.node_table = tables[0]
        return not kept

    def cancel_transfer(self) -> None:
        """Delete what an unfinished transfer has delivered."""
        if self._transfer is not None:
            self._transfer = None
            shutil.rmtree(self.get_directory("incoming"))

    def remove_file(self, name: str) -> None:
        """Delete the file `name`, which must be among `names`."""
        self.names.remove(name)
        self.node_table = None if name == self.node_table else self.node_table
        (self.get_directory() / name).unlink()

    def move_earlier(self, name: str) -> None:
        """Swap the wave `name` with the one before it, if there is one."""
        if name in (networks := self.networks)[1:]:
            i, j = self.names.index(name), self.names.index(networks[networks.index(name) - 1])
            self.names[i], self.names[j] = self.names[j], self.names[i]

    def close(self) -> None:
        """Delete the tab's directory."""
        self.names, self.node_table, self._transfer = [], None, None
        if (root := vars(self).pop("_root", None)) is not None:
            root.cleanup()


def _get_natural_key(name: str) -> list[Any]:
    """Return a sort key by which w2 precedes w10."""
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
