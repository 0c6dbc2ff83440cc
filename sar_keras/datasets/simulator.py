"""Simulated chips for the demo and for tests. They support no claim about accuracy on real ships."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sar_keras.chips.provenance import Provenance
from sar_keras.chips.tiff import write_tiff

# For each class: length and beam as shares of the chip's side, and where along the hull
# (stern -1, bow 1) its strong scatterers stand.
SHIP_TYPES = {
    "Carrier": ((0.58, 0.70), 0.11, (-0.85, -0.5, -0.15, 0.2, 0.55)),
    "Fishing": ((0.18, 0.28), 0.06, (0.1,)),
    "Tanker": ((0.42, 0.54), 0.13, (-0.85, -0.7)),
}
# Pixels to a resolution cell, in azimuth (rows) and range (columns).
OVERSAMPLING = 1.3
HULL_AMPLITUDE = 1.0
SEA_AMPLITUDE = 0.1
SIMULATED = Provenance(is_simulated=True)


@dataclass(frozen=True)
class SimulatedChip:
    amplitudes: np.ndarray
    hull: np.ndarray  # the true outline, as a mask
    ship_alone: np.ndarray  # amplitudes without the sea: outside the hull, all of it is sidelobes


def simulate_chip(
    label: str, random: np.random.Generator, side: int = 128, scatterers_of: str = ""
) -> SimulatedChip:
    """`scatterers_of` gives the hull another class's strong scatterers, and so that class's sidelobes."""
    lengths, beam, _ = SHIP_TYPES[label]
    _, _, stations = SHIP_TYPES[scatterers_of or label]
    half_length = random.uniform(*lengths) * side / 2
    half_beam = beam * side / 2
    heading = random.uniform(0, 2 * np.pi)
    centre = (side - 1) / 2 + random.uniform(-0.03, 0.03, 2) * side
    forward = np.array([np.sin(heading), np.cos(heading)])
    abeam = np.array([np.cos(heading), -np.sin(heading)])

    offsets = np.moveaxis(np.indices((side, side)), 0, -1) - centre
    along, across = offsets @ forward / half_length, offsets @ abeam / half_beam
    bow_taper = np.sqrt(np.clip(1 - (np.maximum(along - 0.5, 0) / 0.5) ** 2, 0, 1))
    hull = (np.abs(along) <= 1) & (np.abs(across) <= bow_taper)

    ship = _band_limited(hull * HULL_AMPLITUDE * _speckle(random, side))
    for station in stations:
        row, column = centre + station * half_length * forward + random.uniform(-0.3, 0.3) * half_beam * abeam
        # A point's response is a sinc each way, which makes a cross. A phase error smears it in azimuth.
        response = np.outer(_response(side, row, random.uniform(0, 10)), _response(side, column, 0))
        ship += random.uniform(8, 25) * np.exp(2j * np.pi * random.random()) * response
    sea = random.uniform(0.7, 1.4) * simulate_sea(random, side)
    return SimulatedChip(np.abs(ship + sea).astype(np.float32), hull, np.abs(ship).astype(np.float32))


def simulate_sea(random: np.random.Generator, side: int) -> np.ndarray:
    """Complex echoes."""
    return _band_limited(SEA_AMPLITUDE * _speckle(random, side))


def write_simulated_dataset(folder: Path, per_class: int = 50, seed: int = 0, side: int = 128) -> Path:
    random = np.random.default_rng(seed)
    for label in SHIP_TYPES:
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(per_class):
            amplitudes = simulate_chip(label, random, side).amplitudes
            write_tiff(folder / label / f"simulated_{number:04d}.tif", amplitudes, provenance=SIMULATED)
    return folder


def _speckle(random: np.random.Generator, side: int) -> np.ndarray:
    return (random.normal(size=(side, side)) + 1j * random.normal(size=(side, side))) / np.sqrt(2)


def _passband(side: int) -> np.ndarray:
    return np.abs(np.fft.fftfreq(side)) <= 0.5 / OVERSAMPLING


def _band_limited(field: np.ndarray) -> np.ndarray:
    passband = _passband(len(field))
    return np.fft.ifft2(np.fft.fft2(field) * np.outer(passband, passband)) * OVERSAMPLING


def _response(side: int, position: float, defocus: float) -> np.ndarray:
    """`defocus` is the phase error at the band's edge, in radians."""
    frequency = np.fft.fftfreq(side)
    phase = -2 * np.pi * frequency * position + defocus * (2 * OVERSAMPLING * frequency) ** 2
    return np.fft.ifft(_passband(side) * np.exp(1j * phase)) * OVERSAMPLING
