"""Scenes at Sentinel-1's 10 m: OpenSARShip's ships in their own sea, empty seas, and coasts."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import scipy
from rasterio import Affine
from rasterio.crs import CRS

from sar_keras.chips.georeference import WGS84, Georeference
from sar_keras.chips.reading import load_chip
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.layouts import list_inputs
from sar_keras.scenes.coastline import is_land

SEA_LEVELS = np.array([90.0, 40.0])  # digital numbers, of VV and VH
PITCH = 200
PATCH = 12
FEATHER = 3
LOOKS = 4.4


def real_chips(opensarship: Path) -> dict[str, list[np.ndarray]]:
    """Each GRD scene's chips of VV and VH, scaled so that the sea round every ship has one level."""
    reading = ReadOptions(polarisation="both")
    chips = dict[str, list[np.ndarray]]()
    for record in list_inputs(opensarship, reading).records:
        if "GRD" in record.scene and not record.problem:
            bands = load_chip(record, reading).bands
            rim = np.concatenate(
                [bands[:2], bands[-2:], *np.swapaxes([bands[:, :2], bands[:, -2:]], 1, 2)], 1
            )
            chips.setdefault(record.scene, []).append(bands * SEA_LEVELS / np.median(rim, axis=(0, 1)))
    return chips


def real_sea(chips: list[np.ndarray], side: int, random: np.random.Generator) -> np.ndarray:
    """Tiled from the corners of the larger chips. Corners with a sidelobe or another ship are not used."""
    corners = [
        chip[rows, columns]
        for chip in chips
        if min(chip.shape[:2]) >= 4 * PATCH
        for rows in (np.s_[:PATCH], np.s_[-PATCH:])
        for columns in (np.s_[:PATCH], np.s_[-PATCH:])
    ]
    quiet = np.array(
        [
            corner * SEA_LEVELS / np.median(corner, axis=(0, 1))
            for corner in corners
            if corner.min() > 0 and (np.mean(corner**2, axis=(0, 1)) < 1.5 * SEA_LEVELS**2).all()
        ]
    )
    count = -(-side // PATCH)
    flipped = np.concatenate([quiet, quiet[:, ::-1], quiet[:, :, ::-1], quiet[:, ::-1, ::-1]])
    tiles = flipped[random.integers(len(flipped), size=(count, count))]
    return np.swapaxes(tiles, 1, 2).reshape(count * PATCH, count * PATCH, 2)[:side, :side]


def with_ships(sea: np.ndarray, chips: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The chips 2 km apart, and each one's centre and half its side."""
    scene = sea.copy()
    places = []
    for chip, cell in zip(chips, np.ndindex(len(sea) // PITCH, len(sea) // PITCH), strict=False):
        size = np.array(chip.shape[:2])
        top, left = PITCH * np.array(cell) + (PITCH - size) // 2
        ramps = [
            np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) + 1, FEATHER) / FEATHER for n in size
        ]
        share = np.outer(*ramps)[..., None]
        window = np.s_[top : top + size[0], left : left + size[1]]
        scene[window] = share * chip + (1 - share) * scene[window]
        places.append([top + size[0] / 2, left + size[1] / 2, size.max() / 2])
    return scene, np.array(places)


def empty_seas(side: int, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Amplitudes of VV and VH with no ship in them."""

    def smooth_noise(pixels: float) -> np.ndarray:
        field = cv2.GaussianBlur(random.standard_normal((side, side), np.float32), (0, 0), pixels)
        return field / field.std()

    def speckled(level: np.ndarray) -> np.ndarray:
        return SEA_LEVELS * np.sqrt(level[..., None] * random.gamma(LOOKS, 1 / LOOKS, (side, side, 2)))

    def texture(shape: float, pixels: float) -> np.ndarray:
        quantiles = scipy.stats.gamma.ppf(scipy.stats.norm.cdf(steps := np.linspace(-7, 7, 999)), shape)
        field = smooth_noise(pixels) if pixels else random.standard_normal((side, side))
        return np.interp(field, steps, quantiles) / shape

    for shape, pixels in ((1, 0), (4, 0), (1, 2), (4, 2), (2, 6), (4, 20)):
        yield f"K, shape {shape}, texture of {10 * pixels} m", speckled(texture(shape, pixels))
    rows, columns = np.indices((side, side))
    yield (
        "wind fronts of 10 dB",
        speckled(np.where((rows + 0.6 * columns + 20 * smooth_noise(30)) % 700 < 350, 1, 10)),
    )
    for pixels in (10, 40):
        yield (
            f"calm patches of 15 dB, {10 * pixels} m",
            speckled(np.where(smooth_noise(pixels) > 0.3, 0.03, 1)),
        )
    yield "wind patches in a calm", speckled(np.where(smooth_noise(25) > 1, 1, 0.05))
    edge = columns % 600 - 30 * np.sin(rows / 300)
    yield "border noise", speckled(np.select([edge < 100, edge < 200], [0, 0.003], 1))


def coast(
    west: float, north: float, side: int, random: np.random.Generator
) -> tuple[np.ndarray, Georeference, np.ndarray, float]:
    """Rough, bright land within the built-in coastline, and ships 200 m off it. All is placed 40 m wrong.

    Returns the amplitudes, their georeference, the ships' rows and columns, and the shore's length in km.
    """
    across = 9e-5 / np.cos(np.radians(north))
    down = -9e-5
    rows, columns = np.indices((side, side)).reshape(2, -1)
    land = is_land(west + across * (columns + 3.3), north + down * (rows + 3.3)).reshape(side, side)
    texture = cv2.GaussianBlur(random.standard_normal(land.shape), (0, 0), 2)
    intensity = np.where(land, 10 ** (1.2 + 0.4 * texture / texture.std()), 1)
    intensity *= random.gamma(LOOKS, 1 / LOOKS, land.shape)
    from_land = scipy.ndimage.distance_transform_edt(~land)
    ships = np.empty((0, 2), int)
    for place in random.permutation(np.argwhere(np.abs(from_land[50:-50, 50:-50] - 20) < 0.5))[:200] + 50:
        if (np.hypot(*(ships - place).T) > 100).all():
            ships = np.vstack([ships, place])
            intensity[place[0] - 5 : place[0] + 5, place[1] - 1 : place[1] + 2] += 100
    georeference = Georeference(Affine(across, 0, west, 0, down, north), CRS.from_string(WGS84))
    return SEA_LEVELS[0] * np.sqrt(intensity[..., None]), georeference, ships, (from_land == 1).sum() / 100
