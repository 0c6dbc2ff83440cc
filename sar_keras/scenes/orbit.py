"""Which way the satellite flew over a scene, and so which way its radar looked."""

import numpy as np

from sar_keras.chips.look import Look, nearest_look
from sar_keras.scenes.products import SENTINEL_1
from sar_keras.scenes.scene import Scene

# Sentinel-1's orbit, which is much like that of every sun-synchronous radar.
INCLINATION = np.radians(98.18)
GROUND_SPEED = 6770.0  # metres per second
EQUATOR_SPEED = 465.0  # of the Earth's rotation


def look_at(scene: Scene, position: np.ndarray) -> Look | None:
    """The look direction at that row and column. None unless the product tells it."""
    if scene.annotation and not scene.is_map_projected:
        return "right"
    to_ground = scene.to_ground(*position)
    if not (scene.georeference and scene.is_georeferenced) or to_ground is None:
        return None
    longitude, latitude = scene.georeference.to_lonlat(*position[:, None])[:, 0]
    ascending = is_ascending(scene, longitude)
    if ascending is None:
        return None
    ((north, east),) = sun_synchronous_tracks(np.array([latitude]), ascending)
    across = np.array([-east, north])  # to the right of the track
    if scene.snap_header and scene.snap_header.looks_left:
        across = -across
    # Each pixel axis as a unit vector on the ground, so that unequal spacings do not matter.
    return nearest_look(*across @ (to_ground / np.linalg.norm(to_ground, axis=0)))


def is_ascending(scene: Scene, longitude: float) -> bool | None:
    """Whether the satellite flew north. None unless SNAP's header says, or a Sentinel-1 product's time."""
    if scene.snap_header and scene.snap_header.is_ascending is not None:
        return scene.snap_header.is_ascending
    time = scene.time_at(scene.shape[0] / 2)
    if not (time and SENTINEL_1.match(scene.product.name)):
        return None
    # Sentinel-1 goes north in the local evening, and south in the morning.
    local_hour = (time.hour + time.minute / 60 + longitude / 15) % 24
    return bool(local_hour > 12)


def sun_synchronous_tracks(latitudes: np.ndarray, ascending: bool) -> np.ndarray:
    """For each latitude, the direction of flight over the ground, as a unit vector of (north, east)."""
    cosines = np.cos(np.radians(latitudes))
    eastward = np.clip(np.cos(INCLINATION) / cosines, -1, 1)
    north = GROUND_SPEED * np.sqrt(1 - eastward**2)
    # The ground turns eastward under the satellite.
    east = GROUND_SPEED * eastward - EQUATOR_SPEED * cosines
    tracks = np.column_stack([north if ascending else -north, east])
    return tracks / np.linalg.norm(tracks, axis=1, keepdims=True)
