"""The inputs of every reader: a file's content, and the options that say how to read it."""

import gzip
import logging
import shlex
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tieform.core.errors import TieformError, quote_value

MAX_BYTES = 2_000_000_000
MAX_DECLARED_AGENTS = 20_000_000
MAX_DEPTH = 100
_MIN_SIZE_LIMIT = 100_000_000
_MAX_EXPANSION = 200
Readings = Mapping[str, Mapping[str, Any]]  # keywords of `tieform.read`, by their description

# Without a handler, Python prints the warning that bs4 logs for an empty or undecodable file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())
OPTION_CHOICES: dict[str, tuple[Any, ...]] = {
    "directed": (True, False),
    "layout": ("edges", "matrix", "nominations", "two-mode", "siena"),
    "id_case": ("keep", "merge"),
    "dates": ("dmy", "mdy"),
    "decimal": (".", ","),
}


def compute_size_limit(file_size: int) -> int:
    """Return how many bytes a file of `file_size` bytes may expand to."""
    return min(MAX_BYTES, max(_MIN_SIZE_LIMIT, _MAX_EXPANSION * file_size))


class InputFile:
    """One file in memory: its `name`, its bytes as `data`, and `notes` for the audit."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.name, self._encoding = path.name, encoding
        self.notes: list[str] = []
        if not path.is_file():
            raise TieformError(f"There is no file {str(path)!r}. Check its name and directory.")
        self.size_limit = compute_size_limit(path.stat().st_size)
        self.check_size(path.stat().st_size)
        try:
            self.data = path.read_bytes()
            if self.data.startswith(b"\x1f\x8b"):
                with gzip.open(path) as stream:
                    self.data = stream.read(self.size_limit + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise self.make_error("it is damaged or cut short. Compress it again.") from None
        except OSError as error:
            raise self.make_error(f"it cannot be opened ({error.strerror}).") from None
        self.check_size(len(self.data))

    @cached_property
    def text(self) -> bytes:
        """The content as UTF-8, with line feeds as line ends."""
        return self.decode_text("utf-8", "windows-1252")

    @cached_property
    def start(self) -> str:
        """The first 64 kB of `text`, from which the format is detected."""
        return self.text[: 1 << 16].decode(errors="ignore").lstrip()

    def make_error(self, cause: str, line: int | None = None) -> TieformError:
        """Return an error that names the file and, if given, the line."""
        return TieformError(f"{self.name}{'' if line is None else f', line {line}'}: {cause}")

    def check_size(self, byte_count: int) -> None:
        """Refuse content that expands beyond `size_limit`."""
        if byte_count > self.size_limit:
            raise self.make_error(
                f"it holds more than {self.size_limit // 10**6:,} MB, which is the limit for a "
                "file of its size. Save the ties as plain CSV, under 2 GB."
            )

    def parse_agent_count(self, text: str, line: int | None = None) -> int:
        """Return a number of agents that the file declares, if it is within the limit."""
        if not (text.isascii() and text.isdigit()):
            raise self.make_error(f"{quote_value(text)} should be a number of agents.", line)
        if len(text) > 12 or int(text) > MAX_DECLARED_AGENTS:
            cause = f"a file may declare {MAX_DECLARED_AGENTS:,} agents at most."
            raise self.make_error(cause, line)
        return int(text)

    def decode_text(self, *default_encodings: str) -> bytes:
        """Transcode to UTF-8 by byte order mark, --encoding, `default_encodings` or declaration."""
        from bs4 import UnicodeDammit

        encodings = [self._encoding] if self._encoding else default_encodings
        decoded = UnicodeDammit(self.data, user_encodings=encodings)
        text = (decoded.unicode_markup or "").encode(errors="replace")
        if self._encoding and text and len(decoded.tried_encodings) > 1:
            cause = f"it cannot be read with --encoding {quote_value(self._encoding)}."
            raise self.make_error(f"{cause} That is an unknown encoding, or not this file's.")
        encoding = decoded.original_encoding or "utf-8"
        if not self._encoding and not encoding.startswith("utf"):
            self.notes = [f"{self.name} was decoded as {encoding}; --encoding overrides that."]
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `tieform.read`, which describes them. None means "infer from the data".

    With `private`, the ties may cause an error but never select between two readings, so two
    inputs that differ in one tie give networks that differ in at most that tie.
    With `keeps_waves`, waves are detected although `time` is "none".
    """

    directed: bool | None = None
    layout: str | None = None
    source: str | int | None = None
    target: str | int | None = None
    time: str | int | None = None
    wave: str | int | None = None
    end: str | int | None = None
    departure: str | int | None = None
    at: str | float | None = None
    label: str | int | None = None
    weight: str | int | None = None
    missing: str | int | Sequence[str | int] | None = None
    relation: str | int | None = None
    id_case: str | None = None
    within: str | int | None = None
    dates: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    private: bool = False
    keeps_waves: bool = False

    def __post_init__(self) -> None:
        for name, choices in OPTION_CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in choices:
                allowed = " or ".join(map(repr, choices))
                cause = f"must be {allowed}, not {quote_value(value)}"
                raise TieformError(f"The option {name} {cause}.")

    @property
    def detects_waves(self) -> bool:
        """Whether the names of columns may make the data a panel."""
        return self.wave is None and (self.time is None or self.keeps_waves)

    @property
    def missing_values(self) -> list[str]:
        """The values of `missing` as a list of text, which may include "none"."""
        is_list = isinstance(self.missing, list | tuple | set)
        values: Any = self.missing if is_list else [self.missing]
        return [str(value).strip() for value in values if value is not None]

    @property
    def missing_codes(self) -> list[str]:
        """The values that mean "no answer". "NONE" also matches "none", which is a keyword."""
        codes = [code for code in self.missing_values if code != "none"]
        return codes + ["none"] * ("NONE" in codes)

    @property
    def keeps_changes(self) -> bool:
        """Whether to read the changing values that a file dates by its own times."""
        has_own_times = self.time is None and self.wave is None
        return has_own_times and not self.private and str(self.end or "").lower() != "none"

    @property
    def has_ends(self) -> bool:
        """Whether `source` or `target` is given."""
        return self.source is not None or self.target is not None


class AmbiguousInputError(TieformError):
    """Input that can be read only with a further option.

    The message is `cause`, followed by `advice` or else by a list of the `readings`.

    Attributes:
        cause: What is ambiguous, without any mention of an option.
        readings: The options of each possible reading, by its description.
    """

    def __init__(self, cause: str, readings: Readings | None = None, advice: str = "") -> None:
        self.cause, self.readings = cause, readings or {}
        if self.readings and not advice:
            lines = [f"  {_format_options(self.readings[text])}: {text}." for text in self.readings]
            advice = "\n".join(["Choose one:", *lines])
        super().__init__(f"{cause} {advice}" if advice else cause)


def _format_options(options: Mapping[str, Any]) -> str:
    if "directed" in options:
        return "--directed" if options["directed"] else "--undirected"
    return " ".join(
        f"--{name.replace('_', '-')} {shlex.quote(str(value)[:60])}"
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
    )
