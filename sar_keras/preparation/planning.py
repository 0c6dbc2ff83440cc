"""The rules that fill in a recipe's open settings from measurements of its training chips.

docs/training.md states each rule. None looks at a dataset's name or layout.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sar_keras.config.recipe import Recipe
from sar_keras.config.recipe_groups import MIN_SIZE_SHARE
from sar_keras.preparation.measuring import MAX_SPECKLE_SIDE, Measurements
from sar_keras.preparation.spec import PreparationSpec

# What the open settings are without --planning.
UNPLANNED: dict[str, Any] = {
    "crop": 256,
    "image_size": 128,
    "strip_width": 0,
    "exponent": 1.0,
    "stages": 1,
    "shift": 0.0,
    "flips": "both",
    "epochs": 20,
    "learning_rate": 3e-4,
    "merge_validation": 0.0,
    "refit_head": "off",
    "flip_views": "all",
}

MIN_ELONGATION = 1.8  # a rounder target has no axis that can be found reliably
# A hull this long is told by its shape, which an unturned network has to learn for each heading.
LONG_HULL_ELONGATION = 2.6
LENGTHS_IN_A_STRIP = 1.6
WIDTHS_IN_A_STRIP = 2.7
SPANS_IN_A_SQUARE = 1.25
MIN_WINDOW = 16
MIN_SPECKLE_SIDE = 24

# The network's input, in pixels.
PIXELS_PER_RESOLUTION_CELL = 2
MIN_INPUT_LENGTH = 64
MAX_STRIP_LENGTH = 128
MAX_SQUARE_SIDE = 96
# With the default's second voter, the two share the time that one would take.
MAX_SHARED_STRIP_LENGTH = 96
MAX_SHARED_SQUARE_SIDE = 64
MAX_LENGTH_BESIDE_A_PROBE = 86  # at which the usual strip, of 128 x 48, is 32 wide
MIN_STRIP_WIDTH = 32
STRIDE = 16  # of the network's last stage

# Chips with a dynamic range below the first are already compressed. Above the second, they need a cube root.
COMPRESSED_RANGE = 4
WIDE_RANGE = 100

# Steps times input pixels, so that a small input, which is cheap, trains for longer.
PIXEL_BUDGET = 2.4e6
MIN_STEPS, MAX_STEPS = 400, 800
MIN_STEPS_PER_CLASS = 80
MIN_EPOCHS, MAX_EPOCHS = 10, 80
LEARNING_RATE = 6e-4


def plan_run(
    recipe: Recipe, measured: Measurements, chips: int, classes: int
) -> tuple[Recipe, PreparationSpec]:
    """The recipe with its open settings filled in, and its preparation. It will learn from `chips` chips."""
    if recipe.steps:
        recipe = recipe.filled({"epochs": math.ceil(recipe.steps / recipe.steps_in_an_epoch(chips))})
    if recipe.is_planned:
        is_turned = _is_turned(recipe, measured)
        if recipe.crop is None:
            window = _fitted_window(measured, is_turned)
        else:
            window = _cropped_window(recipe.crop, measured)
        size = _input_size(recipe, measured, window, is_turned)
        if _gets_probe(recipe, measured) and not recipe.image_size:
            recipe = _with_smaller_networks(recipe, size["image_size"])
        recipe = recipe.filled(size)
        recipe = recipe.filled(_training(recipe, measured, chips, classes))
        recipe = replace(recipe, voters=_voters(recipe, measured))
    else:
        recipe = with_fixed_values(recipe)
        window = _cropped_window(recipe.crop or 0, measured)

    has_sea = recipe.suppression == "none" and measured.black_share < 0.5
    has_two_polarisations = measured.bands == 2 and not recipe.band
    recipe = recipe.filled(
        {"sea": "flat" if has_sea else "keep", "polarisation": "both" if has_two_polarisations else "each"}
    )
    return recipe, _preparation(recipe, measured, window)


def with_fixed_values(recipe: Recipe) -> Recipe:
    return recipe.filled(UNPLANNED | {"rotation": 10.0 if recipe.strip_width else 180.0})


def _preparation(recipe: Recipe, measured: Measurements, window: float) -> PreparationSpec:
    # One window for the whole dataset, square on the ground, so that a longer ship stays longer.
    pixel = np.array(measured.spacing or (1.0, 1.0))
    rows, columns = (round(window * pixel.max() / side) for side in pixel)
    return PreparationSpec(
        suppression=recipe.suppression,
        window=(rows, columns),
        spacing=measured.spacing,
        image_size=recipe.image_size or 0,
        fixed_scale=recipe.fixed_scale,
        strip_width=recipe.strip_width or 0,
        bands=measured.bands,
        speckle_side=round(np.clip(measured.smallest_side, MIN_SPECKLE_SIDE, MAX_SPECKLE_SIDE)),
        flat_sea=recipe.sea == "flat",
        exponent=recipe.exponent or 1.0,
        aligns_look=measured.states_look,
    )


def _is_turned(recipe: Recipe, measured: Measurements) -> bool:
    if recipe.strip_width is None:
        return measured.elongation >= MIN_ELONGATION
    return recipe.strip_width > 0


def _voters(recipe: Recipe, measured: Measurements) -> tuple[str, ...]:
    automatic = "probe" if _gets_probe(recipe, measured) else "unturned"
    return tuple(automatic if name == "auto" else name for name in recipe.used_voters)


def _gets_probe(recipe: Recipe, measured: Measurements) -> bool:
    return (
        "auto" in recipe.used_voters and recipe.allows_probes and measured.elongation >= LONG_HULL_ELONGATION
    )


def _with_smaller_networks(recipe: Recipe, length: int) -> Recipe:
    """Frozen features gain from a finer strip, and a trained network hardly does."""
    share = min(1, round(MAX_LENGTH_BESIDE_A_PROBE / length, 2))
    return replace(recipe, members=tuple(max(share * member, MIN_SIZE_SHARE) for member in recipe.members))


def _shares_time(recipe: Recipe) -> bool:
    return "auto" in recipe.used_voters or "unturned" in recipe.used_voters


def _fitted_window(measured: Measurements, is_turned: bool) -> float:
    wanted = LENGTHS_IN_A_STRIP * measured.length if is_turned else SPANS_IN_A_SQUARE * measured.span
    # A target far from the centre must still lie within the window.
    wanted = max(wanted, measured.span)
    wanted = max(min(wanted, measured.chip_side), MIN_WINDOW)
    # In steps of a fifth of an octave, so that the splits of one dataset mostly agree.
    return round(2 ** (round(5 * math.log2(wanted)) / 5))


def _cropped_window(crop: int, measured: Measurements) -> float:
    return min(measured.chip_side, max(crop, measured.span)) if crop else measured.chip_side


def _input_size(recipe: Recipe, measured: Measurements, window: float, is_turned: bool) -> dict[str, int]:
    def in_whole_strides(pixels: float, least: int, most: int) -> int:
        rounded = STRIDE * round(pixels / STRIDE)
        return max(recipe.min_side, min(max(rounded, least), most))

    resolution_cells = window / measured.cell
    if not is_turned:
        longest = MAX_SHARED_SQUARE_SIDE if _shares_time(recipe) else MAX_SQUARE_SIDE
    elif _shares_time(recipe) and not _gets_probe(recipe, measured):
        longest = MAX_SHARED_STRIP_LENGTH
    else:
        longest = MAX_STRIP_LENGTH
    length = recipe.image_size or in_whole_strides(
        PIXELS_PER_RESOLUTION_CELL * resolution_cells, MIN_INPUT_LENGTH, longest
    )
    width = in_whole_strides(WIDTHS_IN_A_STRIP * measured.width * length / window, MIN_STRIP_WIDTH, length)
    return {"image_size": length, "strip_width": width if is_turned else 0}


def _training(recipe: Recipe, measured: Measurements, chips: int, classes: int) -> dict[str, Any]:
    return {
        "exponent": _exponent(measured.dynamic_range),
        "stages": 3 if recipe.head == "ship" else 1,
        "flips": _flips(recipe, measured),
        "shift": 0.04,
        # A radar image changes with the heading, so a chip that is turned far looks like no real one.
        "rotation": 10.0,
        "epochs": _epochs(recipe, chips, classes),
        "learning_rate": LEARNING_RATE,
        "refit_head": "on" if recipe.keep == "last" and recipe.loss == "cross_entropy" else "off",
        "merge_validation": 0.4 if recipe.keep == "last" else 0.0,
    }


def _epochs(recipe: Recipe, chips: int, classes: int) -> int:
    length = recipe.image_size or 0
    input_pixels = length * (recipe.strip_width or length)
    if _shares_time(recipe):
        input_pixels += MAX_SHARED_SQUARE_SIDE**2
    steps = np.clip(max(PIXEL_BUDGET / input_pixels, MIN_STEPS_PER_CLASS * classes), MIN_STEPS, MAX_STEPS)
    return int(np.clip(round(steps / recipe.steps_in_an_epoch(chips)), MIN_EPOCHS, MAX_EPOCHS))


def _flips(recipe: Recipe, measured: Measurements) -> str:
    """Shadow and layover point along the range, so a chip that is mirrored that way is like no real one."""
    if recipe.strip_width:
        return "both"  # turning has lost that direction already
    return "horizontal" if measured.looks_vertically else "vertical"


def _exponent(dynamic_range: float) -> float:
    if dynamic_range < COMPRESSED_RANGE:
        return 1.0
    return 0.5 if dynamic_range < WIDE_RANGE else 0.333
