"""The page's address, which holds a scenario's name, the edits of its controls, and any pinned run.

An address is replayed through the controls, so it can set only what they can: no file or plugin.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import parse_qsl, urlencode

from tieform.core.errors import KeyPath, TieformError, describe_unknown

MAX_EDITS = 300
PINNED_PREFIX = "pinned."  # of the fields that give the pinned run
Edit = tuple[str, str]  # a control's dotted key, and the text that was typed or selected


@dataclass(frozen=True)
class Address:
    """The name of a scenario that the page offers, its edits in order, and the pinned run."""

    scenario_name: str
    edits: tuple[Edit, ...] = ()
    pinned: "Address | None" = None

    @classmethod
    def parse_query(cls, query: str, scenario_names: Collection[str]) -> Self:
        """Parse a URL's query. Without a `scenario`, it is for the first of `scenario_names`.

        The pinned run's scenario is by default the same, and is not checked here.
        """
        own_fields, pinned_fields = list[Edit](), list[Edit]()
        for key, text in parse_qsl(query, keep_blank_values=True):
            fields = pinned_fields if key.startswith(PINNED_PREFIX) else own_fields
            fields.append((key.removeprefix(PINNED_PREFIX), text))
        address = cls._parse_fields(own_fields, next(iter(scenario_names)))
        if (name := address.scenario_name) not in scenario_names:
            raise TieformError(describe_unknown("scenario", name, scenario_names))
        pinned = cls._parse_fields(pinned_fields, name) if pinned_fields else None
        return replace(address, pinned=pinned)

    @classmethod
    def _parse_fields(cls, fields: list[Edit], default_name: str) -> Self:
        edits = tuple(pair for pair in fields if pair[0] != "scenario")
        if len(edits) > MAX_EDITS:
            raise TieformError(f"It has more than {MAX_EDITS} settings.")
        return cls(dict(fields).get("scenario", default_name), edits)

    def format_query(self) -> str:
        """Return the query, without its question mark."""
        pinned_fields = self.pinned._list_fields(PINNED_PREFIX) if self.pinned else []
        return urlencode(self._list_fields("") + pinned_fields)

    def _list_fields(self, prefix: str) -> list[Edit]:
        fields = [("scenario", self.scenario_name), *self.edits]
        return [(prefix + key, text) for key, text in fields]


def format_key(key: KeyPath) -> str:
    """Return a key with dots, as in `--set`."""
    return ".".join(map(str, key))
