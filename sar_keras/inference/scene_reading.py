"""How `detect` reads a scene for a run: as the scenes were that its chips came from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sar_keras.config.options import ReadOptions
from sar_keras.runs.description import RunDescription
from sar_keras.scenes.scene_bands import SceneReading

# Sigma nought's root is under this even for most ships, and a digital number is over it even for most sea.
MAX_CALIBRATED_WHITE = 50


def reading_for_search(run: RunDescription | None, flags: Mapping[str, Any]) -> SceneReading:
    """Ships are sought in both polarisations, whichever the run takes. `flags` are the user's own."""
    if not run:
        return SceneReading(ReadOptions(**flags))
    recipe, each_cut = run.recipe, run.measured.scene_flags if run.measured else []
    inherited: dict[str, Any] = {"pixel_spacing": recipe.pixel_spacing}
    if each_cut:
        # The recipe's other flags were about the chips, which `cut` had already converted.
        inherited |= {name: value for name, value in each_cut[0].items() if _all_agree(each_cut, name)}
        inherited.pop("input_scale", None)
        scales = {cut["input_scale"] for cut in each_cut if "input_scale" in cut}
    else:
        inherited |= {"band": recipe.band, "nodata": recipe.nodata}
        scales = {recipe.input_scale}
    if each_cut and scales == {"amplitude"}:
        scales = {"auto"}  # which still refuses negative values
    band = inherited.pop("band", "")
    return SceneReading(ReadOptions(**inherited | dict(flags)), tuple(sorted(scales)), band)


def reading_for_run(run: RunDescription, flags: Mapping[str, Any]) -> SceneReading:
    """The bands that the run takes."""
    search = reading_for_search(run, flags)
    if search.options.band or search.options.polarisation != "auto":
        return search
    own = "both" if run.spec.bands == 2 else "each" if run.channels else run.recipe.polarisation
    return replace(search, options=replace(search.options, polarisation=own, run_channels=run.channels))


def takes_calibrated(run: RunDescription) -> bool:
    """A run scales each chip by itself, and so takes any gain, unless it has a --fixed_scale."""
    return (run.spec.fixed_scale or 0) < MAX_CALIBRATED_WHITE


def _all_agree(each_cut: list[dict[str, str]], name: str) -> bool:
    return len({cut.get(name) for cut in each_cut}) == 1
