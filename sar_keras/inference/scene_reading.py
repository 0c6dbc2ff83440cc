"""How `detect` reads a scene for a run: in the same way as the scenes that its chips were cut from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sar_keras.config.options import ReadOptions
from sar_keras.runs.description import RunDescription
from sar_keras.scenes.scene_bands import SceneReading

# A --fixed_scale below this is for calibrated data, and one above it for digital numbers. The root of sigma
# nought is lower even for most ships, and a digital number is higher even for most sea.
MAX_CALIBRATED_WHITE = 50


def reading_for_search(run: RunDescription | None, flags: Mapping[str, Any]) -> SceneReading:
    """Ships are detected in both polarisations, whichever the run takes. `flags` are the user's own."""
    if not run:
        return SceneReading(ReadOptions(**flags))
    recipe = run.recipe
    cut_flags = run.measured.scene_flags if run.measured else []
    inherited: dict[str, Any] = {"pixel_spacing": recipe.pixel_spacing}
    if cut_flags:
        # The recipe's other flags were about the chips, which `cut` had already converted.
        inherited |= {name: value for name, value in cut_flags[0].items() if _all_agree(cut_flags, name)}
        inherited.pop("input_scale", None)
        scales = {cut["input_scale"] for cut in cut_flags if "input_scale" in cut}
    else:
        inherited |= {"band": recipe.band, "nodata": recipe.nodata}
        scales = {recipe.input_scale}
    if cut_flags and scales == {"amplitude"}:
        scales = {"auto"}  # which still refuses negative values
    band = inherited.pop("band", "")
    return SceneReading(ReadOptions(**inherited | dict(flags)), tuple(sorted(scales)), band)


def reading_for_run(run: RunDescription, flags: Mapping[str, Any]) -> SceneReading:
    """The bands that the run takes."""
    search = reading_for_search(run, flags)
    if search.options.band or search.options.polarisation != "auto":
        return search
    own = run.recipe.polarisation
    if run.spec.bands == 2:
        own = "both"
    elif run.channels:
        own = "each"
    return replace(search, options=replace(search.options, polarisation=own, run_channels=run.channels))


def takes_calibrated(run: RunDescription) -> bool:
    """A run scales each chip by itself, and so takes any gain, unless it has a --fixed_scale."""
    return (run.spec.fixed_scale or 0) < MAX_CALIBRATED_WHITE


def _all_agree(cut_flags: list[dict[str, str]], name: str) -> bool:
    return len({cut.get(name) for cut in cut_flags}) == 1
