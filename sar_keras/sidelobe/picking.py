"""Picks the chips that show one focused hull, by their pixels alone. No label or model is used."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.chips.ship_search import locate_ship
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.listing import Listing
from sar_keras.errors import ChipError, InputError, name_some
from sar_keras.sidelobe.hull_shape import shape_of
from sar_keras.sidelobe.methods import suppress
from sar_keras.utils.console import progress
from sar_keras.utils.parallel import map_in_threads

MIN_PIXELS = 500
MIN_ELONGATION, MAX_ELONGATION = 2.0, 8.0
MAX_SMEAR = 1.0
MAX_TAPER = 1.4
MIN_FOCUS = 0.48
SMOOTHING = 1.5  # pixels. It takes out the speckle, which a smear has too.
HULL_MARGIN = 2  # pixels that the blur adds


@dataclass(frozen=True)
class ChipQuality:
    pixels: int  # of the hull
    elongation: float
    smear: float  # how far what is bright reaches beyond the hull, in ship lengths
    taper: float  # its length along the axis, in ship lengths. A hull ends, and a smear fades away.
    focus: float  # the hull's contrast along its axis, over that across. A smear has little along.
    sidelobes: float  # the area of what is bright outside the hull, over the hull's

    @property
    def is_picked(self) -> bool:
        is_hull = self.pixels >= MIN_PIXELS and MIN_ELONGATION <= self.elongation <= MAX_ELONGATION
        return is_hull and self.smear <= MAX_SMEAR and self.taper <= MAX_TAPER and self.focus >= MIN_FOCUS


def inspect_chip(amplitudes: np.ndarray) -> ChipQuality | None:
    """None where no ship stands out."""
    root = np.sqrt(amplitudes / amplitudes.max())
    hull = suppress(amplitudes)
    if not (located := locate_ship(root)) or not hull.found_ship:
        return None
    shape = shape_of(hull.mask)
    pixels = np.count_nonzero(hull.mask)
    beyond = cv2.distanceTransform((~hull.mask).view(np.uint8), cv2.DIST_L2, 3)[located.region]
    slopes = np.array([slope[hull.mask] for slope in np.gradient(cv2.GaussianBlur(root, (0, 0), SMOOTHING))])
    along, across = (float(np.abs(axis @ slopes).mean()) for axis in shape.axes)
    return ChipQuality(
        int(pixels),
        shape.length / shape.beam,
        float(beyond.max()) / shape.length,
        float(np.ptp(np.argwhere(located.region) @ shape.axes[0])) / shape.length,
        along / (across or 1),
        np.count_nonzero(beyond > HULL_MARGIN) / pixels,
    )


def pick_chips(listing: Listing, options: ReadOptions) -> Listing:
    def is_kept(record: ChipRecord) -> bool:
        try:
            quality = inspect_chip(load_chip(record, options).amplitudes)
        except ChipError:
            return True  # the survey reports it
        return bool(quality and quality.is_picked)

    outcomes = zip(
        progress(listing.records, "Picking"), map_in_threads(is_kept, listing.records), strict=True
    )
    kept = [record for record, keep in outcomes if keep]
    if lost := sorted({record.label for record in listing.records} - {record.label for record in kept}):
        raise InputError(
            f"--picked finds no focused hull of {MIN_PIXELS} pixels or more in {name_some(lost)}; "
            "leave it out, or those classes with --classes"
        )
    note = f"--picked keeps {len(kept)} of {len(listing.records)} chips; a score holds only for such chips."
    return replace(listing, records=kept, notes=[*listing.notes, note])
