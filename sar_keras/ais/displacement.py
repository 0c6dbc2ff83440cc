"""Where a moving ship is imaged: R v / V back along the satellite's track.

R is the slant range, V the satellite's speed, and v the speed at which the ship recedes from it.
"""

from dataclasses import dataclass

import numpy as np

from sar_keras.ais.tracks import Motion
from sar_keras.chips.georeference import longitudes_near
from sar_keras.scenes.orbit import is_ascending, sun_synchronous_tracks
from sar_keras.scenes.products import SENTINEL_1
from sar_keras.scenes.scene import Scene

# R / V times the sine of the incidence. Across Sentinel-1's swath it runs from 53 to 91 seconds.
USUAL_SECONDS = 72.0
USUAL_SECONDS_ERROR = 14.0
# A scene takes half a minute, and without an annotation only one time of it is known.
SCENE_CLOCK_SECONDS = 10.0


@dataclass(frozen=True)
class Geometry:
    """One way in which the radar may have looked. `tracks` and `seconds` have a value for each vessel."""

    share: float  # the probability of this geometry
    tracks: np.ndarray  # the satellite's direction, north and east. The radar looks to its right.
    seconds: np.ndarray  # the displacement for each unit of speed across the track
    seconds_error: float = 0.0
    scatter_seconds: float = 0.0  # the same, in any direction
    clock_seconds: float = SCENE_CLOCK_SECONDS

    def image_of(self, motion: Motion) -> tuple[np.ndarray, np.ndarray]:
        """For each vessel and regime, the mean and the covariance of where it is imaged."""
        along = self.tracks[:, None]
        across = np.stack([-along[..., 1], along[..., 0]], axis=2)
        seconds = self.seconds[:, None]
        receding = (motion.velocities * across).sum(axis=2)
        means = motion.positions - (seconds * receding)[..., None] * along

        (of_position, crossed), (_, of_velocity) = np.moveaxis(motion.covariances, (2, 3), (0, 1))
        mean_square_speeds = (motion.velocities**2).sum(axis=2) + 2 * of_velocity
        terms = [
            (of_position + self.scatter_seconds**2 * mean_square_speeds, np.eye(2)),
            (seconds**2 * of_velocity + (self.seconds_error * receding) ** 2, _outer(along, along)),
            (-seconds * crossed, _outer(along, across) + _outer(across, along)),
            (np.full_like(crossed, self.clock_seconds**2), _outer(motion.velocities, motion.velocities)),
        ]
        return means, np.sum([factor[..., None, None] * shape for factor, shape in terms], axis=0)


def geometries_of(scene: Scene, pixels: np.ndarray, lonlat: np.ndarray | None) -> tuple[list[Geometry], str]:
    """The possible geometries for vessels at these positions, and a note on how well they are known."""
    count = pixels.shape[1]
    north = np.tile([1.0, 0.0], (count, 1))
    no_seconds = np.zeros(count)
    usual = np.full(count, USUAL_SECONDS)
    # Another radar may be on any orbit and look either way, and positions may have been corrected already.
    unknown = [
        Geometry(0.06, north, no_seconds, scatter_seconds=0.6 * USUAL_SECONDS),
        Geometry(0.06, north, no_seconds),
    ]
    if lonlat is None or not scene.georeference:
        return unknown, "the radar's geometry is unknown"

    annotation = None if scene.is_map_projected else scene.annotation
    if annotation and np.isfinite(annotation.displacement_seconds).all():
        to_lonlat = scene.georeference.to_lonlat
        ahead = to_lonlat(pixels[0] + 10, pixels[1]) - to_lonlat(pixels[0], pixels[1])
        tracks = np.column_stack([ahead[1], longitudes_near(ahead[0], 0) * np.cos(np.radians(lonlat[1]))])
        seconds = annotation.displacement_seconds.take(pixels[1].astype(int), mode="clip")
        return [Geometry(1, _unit(tracks), seconds, 2.0, clock_seconds=1.0)], "displacement by the annotation"

    ascending, descending = (
        Geometry(0.44, sun_synchronous_tracks(lonlat[1], is_northward), usual, USUAL_SECONDS_ERROR)
        for is_northward in (True, False)
    )
    if SENTINEL_1.match(scene.product.name) and count:
        is_northward = is_ascending(scene, lonlat[0, 0])
        if is_northward is not None:
            likeliest = ascending if is_northward else descending
            return [likeliest, *unknown], "displacement by Sentinel-1's usual orbit"
    return [ascending, descending, *unknown], "the radar's geometry is unknown"


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _outer(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[..., :, None] * other[..., None, :]
