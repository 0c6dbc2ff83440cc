"""A view is one way to prepare a chip for a network, such as a strip along the hull or the unturned square.

Most runs have one view. Their model takes an array, and a model of several views takes a dict of arrays.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

MAIN_VIEW = "images"
# Prepared chips by the name of their view, which is also that of the model's input.
Views = Mapping[str, np.ndarray]


def view_name(index: int) -> str:
    """images, images_2, images_3 and so on."""
    return f"{MAIN_VIEW}_{index + 1}" if index else MAIN_VIEW


def as_model_input(views: Mapping[str, Any]) -> Any:
    return views[MAIN_VIEW] if len(views) == 1 else dict(views)


def as_views(model_input: Any) -> dict[str, Any]:
    return dict(model_input) if isinstance(model_input, Mapping) else {MAIN_VIEW: model_input}
