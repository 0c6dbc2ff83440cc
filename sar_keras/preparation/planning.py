"""The rules that fill in a recipe's open settings from measurements of its training chips.

docs/training.md states each rule. None looks at a dataset's name or layout.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sar_keras.config.recipe import Recipe
from sar_keras.preparation.measuring import MAX_GRAIN_SIDE, Measurements
from sar_keras.preparation.spec import PreparationSpec

# What the other heads get, since the rules were made for ship pooling.
UNPLANNED: dict[str, Any] = {"crop": 256, "image_size": 128, "strip_width": 0, "exponent": 1.0, "stages": 1}
UNPLANNED |= {"shift": 0.0, "epochs": 20, "learning_rate": 3e-4, "merge_validation": 0.0, "flip_views": "all"}

MIN_ELONGATION = 1.8  # below it, a target has no axis that can be found again
LENGTHS_IN_A_STRIP, WIDTHS_IN_A_STRIP, SPANS_IN_A_SQUARE = 1.6, 2.7, 1.25
MIN_WINDOW, MIN_GRAIN_SIDE = 16, 24
PIXELS_A_CELL = 2
MIN_INPUT, MAX_INPUT, MAX_SQUARE, MIN_STRIP = 64, 128, 96, 32
STRIDE = 16  # the network's
# Below the first range the chips are already compressed; above the second a square root is not enough.
COMPRESSED_RANGE, WIDE_RANGE = 4, 100
# Steps times input pixels, so that a small input, which is cheap, trains for longer.
PIXEL_BUDGET, MIN_STEPS, MAX_STEPS, MIN_EPOCHS, MAX_EPOCHS = 2.4e6, 400, 800, 10, 80
LEARNING_RATE = 6e-4


def plan_run(recipe: Recipe, measured: Measurements, chips: int) -> tuple[Recipe, PreparationSpec]:
    """The recipe with nothing left open, and its preparation. `chips` is how many it learns from."""
    has_sea = recipe.suppression == "none" and measured.black_share < 0.5
    planned: dict[str, Any] = {"sea": "flat" if has_sea else "keep"}
    planned["polarisation"] = "both" if measured.bands == 2 and not recipe.band else "each"
    if recipe.head == "ship":
        turned = (
            measured.elongation >= MIN_ELONGATION if recipe.strip_width is None else recipe.strip_width > 0
        )
        window = (
            _fitted_window(measured, turned)
            if recipe.crop is None
            else _cropped_window(recipe.crop, measured)
        )
        recipe = recipe.filled(**_input_size(recipe, measured, window, turned))
        planned |= _training(recipe, measured, chips)
    else:
        recipe = recipe.filled(**UNPLANNED)
        window = _cropped_window(recipe.crop or 0, measured)
    recipe = recipe.filled(**planned).filled(rotation=10.0 if recipe.strip_width else 180.0)
    # One window for the whole dataset, square on the ground, so that a longer ship stays longer.
    pixel = np.array(measured.spacing or (1.0, 1.0))
    rows, columns = (round(window * pixel.max() / side) for side in pixel)
    return recipe, PreparationSpec(
        suppression=recipe.suppression,
        window=(rows, columns),
        spacing=measured.spacing,
        image_size=recipe.image_size or 0,
        fixed_scale=recipe.fixed_scale,
        strip_width=recipe.strip_width or 0,
        bands=measured.bands,
        grain_side=round(np.clip(measured.smallest_side, MIN_GRAIN_SIDE, MAX_GRAIN_SIDE)),
        flat_sea=recipe.sea == "flat",
        exponent=recipe.exponent or 1.0,
    )


def as_prepared(recipe: Recipe, spec: PreparationSpec) -> Recipe:
    """For chips that were prepared before runs were planned, and left no measurements."""
    sizes = {"image_size": spec.image_size, "strip_width": spec.strip_width}
    recipe = replace(recipe, sea="keep", exponent=1.0).filled(**UNPLANNED | sizes, polarisation="each")
    return recipe.filled(rotation=10.0 if spec.strip_width else 180.0)


def _fitted_window(measured: Measurements, turned: bool) -> float:
    wanted = LENGTHS_IN_A_STRIP * measured.length if turned else SPANS_IN_A_SQUARE * measured.span
    # A strip is searched for in a wider square, but a target far from the centre must still lie within that.
    wanted = max(min(max(wanted, measured.span), measured.chip_side), MIN_WINDOW)
    # In steps of a fifth of an octave, so that the splits of one dataset mostly agree.
    return round(2 ** (round(5 * math.log2(wanted)) / 5))


def _cropped_window(crop: int, measured: Measurements) -> float:
    return min(measured.chip_side, max(crop, measured.span)) if crop else measured.chip_side


def _input_size(recipe: Recipe, measured: Measurements, window: float, turned: bool) -> dict[str, int]:
    def in_strides(pixels: float, least: int, most: int) -> int:
        return max(recipe.min_side, min(max(STRIDE * round(pixels / STRIDE), least), most))

    cells = window / measured.cell
    length = recipe.image_size or in_strides(
        PIXELS_A_CELL * cells, MIN_INPUT, MAX_INPUT if turned else MAX_SQUARE
    )
    width = in_strides(WIDTHS_IN_A_STRIP * measured.width * length / window, MIN_STRIP, length)
    return {"image_size": length, "strip_width": width if turned else 0}


def _training(recipe: Recipe, measured: Measurements, chips: int) -> dict[str, Any]:
    length = recipe.image_size or 0
    steps = np.clip(PIXEL_BUDGET / (length * (recipe.strip_width or length)), MIN_STEPS, MAX_STEPS)
    root = 1 + (measured.dynamic_range >= COMPRESSED_RANGE) + (measured.dynamic_range >= WIDE_RANGE)
    return {
        "exponent": round(1 / root, 3),
        "stages": 3,
        "shift": 0.04,
        # A radar image changes with the heading, so a chip that is turned far is like no real one.
        "rotation": 10.0,
        "epochs": int(np.clip(round(steps / math.ceil(chips / recipe.batch_size)), MIN_EPOCHS, MAX_EPOCHS)),
        "learning_rate": LEARNING_RATE,
        "merge_validation": 0.4 if recipe.keep == "last" else 0.0,
    }


def describe_plan(recipe: Recipe, spec: PreparationSpec, measured: Measurements | None) -> list[str]:
    """A line of what was measured, where that is known, and one of what follows from it."""
    networks = f"{len(recipe.members)} trained network(s) and {len(recipe.probe_shares)} probe(s)"
    plan = (
        f"Plan: {spec.describe()}; {networks}, up to {recipe.epochs} epochs at a rate of "
        f"{recipe.learning_rate:g}, with turns of up to {recipe.rotation:g} degrees."
    )
    if not measured:
        return [plan]
    return [
        f"Measured: four targets in five fit {measured.length:.0f} x {measured.width:.0f} pixels; elongation "
        f"{measured.elongation:.1f}; {measured.dynamic_range:.0f} times as bright as the sea; resolution "
        f"{measured.cell:.1f} pixels.",
        plan,
    ]
