"""Keeping the temporary paths of uploaded files out of what the page displays and downloads."""

from pathlib import Path
from typing import Any

UPLOAD_DIRECTORY_PREFIX = "tieform-upload-"


def shorten_upload_paths(value: Any) -> Any:
    """Return a scenario or a part of one, with each path of an uploaded file cut to its name."""
    if isinstance(value, dict):
        return {key: shorten_upload_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(shorten_upload_paths, value))
    is_upload = isinstance(value, str) and Path(value).match(f"{UPLOAD_DIRECTORY_PREFIX}*/*/*")
    return Path(value).name if is_upload else value
