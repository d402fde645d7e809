"""The bins on which the histograms of two runs are drawn together."""

import itertools
import math
from typing import Any

import numpy as np

from tieform.core.kernels import Array
from tieform.page.display.colour_scales import MAX_BINS, NumericScale, round_decimals


def serialise_common_bins(baseline: NumericScale, current: NumericScale) -> dict[str, Any]:
    """Return the common scale, and its bin for each bin of either run."""
    scale = merge_scales(baseline, current)
    return scale.to_dict() | {
        "baseline_bins": scale.assign_groups(_compute_centres(baseline)).tolist(),
        "current_bins": scale.assign_groups(_compute_centres(current)).tolist(),
    }


def merge_scales(first: NumericScale, second: NumericScale) -> NumericScale:
    """Return bins that cover both scales and split no bin of either, so that counts can be added.

    Where a scale is clipped the result is too, since the values beyond its end are unknown.
    """
    scales = first, second
    if first.is_discrete and second.is_discrete:
        return NumericScale.from_columns(first.name, list(map(_compute_centres, scales)))
    extents = [_compute_centres(each) if each.is_discrete else each.edges for each in scales]
    clipped_lows = [each.edges[0] for each in scales if each.is_clipped[0]]
    clipped_highs = [each.edges[-1] for each in scales if each.is_clipped[1]]
    low = max(clipped_lows, default=min(extent[0] for extent in extents))
    high = min(clipped_highs, default=max(extent[-1] for extent in extents))
    widths = np.array([each.edges[1] - each.edges[0] for each in scales if not each.is_discrete])
    exponents = itertools.count(math.floor(math.log10(widths.max())))
    width = next(
        width
        for width in (factor * 10.0**exponent for exponent in exponents for factor in (1, 2, 5))
        if np.allclose(width / widths, np.round(width / widths), rtol=1e-3, atol=0)
        and (high - low) / width <= MAX_BINS + 1
    )
    first_index = math.floor(low / width + 1e-6)
    indexes = range(first_index, max(first_index + 1, math.ceil(high / width - 1e-6)) + 1)
    edges = round_decimals(index * width for index in indexes)
    return NumericScale(first.name, edges, False, (bool(clipped_lows), bool(clipped_highs)), False)


def _compute_centres(scale: NumericScale) -> Array:
    return round_decimals((scale.edges[:-1] + scale.edges[1:]) / 2)
