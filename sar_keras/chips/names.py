"""What the name of a file or a band says: its polarisation, its scale, and where `cut` took it from."""

import functools
import re

POLARISATION = re.compile(r"(?<![a-z])(vv|vh|hh|hv)(?![a-z])")
CHANNELS = {"co": ("vv", "hh"), "cross": ("vh", "hv")}
# As `cut` names a chip: by its scene, its centre there, and its row in the table of points.
CUT_CHIP = re.compile(r"chips/(?P<scene>[^/]+)/r(?P<row>-?\d+)_c(?P<column>-?\d+)_\d+\.tif$")


def polarisation_of(name: str) -> str | None:
    """None unless the name has exactly one."""
    found = set(POLARISATION.findall(name.lower()))
    return found.pop() if len(found) == 1 else None


@functools.lru_cache(maxsize=100_000)
def cut_position(name: str) -> tuple[int, int] | None:
    """Where in its scene `cut` centred a chip. None for any other file."""
    return (int(match["row"]), int(match["column"])) if (match := CUT_CHIP.search(name)) else None


def channel_of(polarisation: str) -> str:
    """co or cross, for a polarisation or a channel. Empty for anything else."""
    return next((name for name, members in CHANNELS.items() if polarisation in (name, *members)), "")


def scale_in_name(name: str) -> str:
    """By the names that SNAP and xView3 give bands, such as Sigma0_VV and VV_dB. Empty for any other."""
    words = set(re.split(r"[^a-z0-9]+", name.lower()))
    is_backscatter = bool(words & {"sigma0", "gamma0", "beta0"})
    if not (is_backscatter or polarisation_of(name)):
        return ""
    if "db" in words:
        return "db"
    if words & {"amplitude", "amp"}:
        return "amplitude"
    return "intensity" if is_backscatter or "intensity" in words else ""


def without_polarisation(name: str) -> str | None:
    """None for a name that has none."""
    # Sentinel-1's measurement files also differ in a closing number.
    name = re.sub(r"(s1[a-z]-\w+-grd-.*)-00\d((-cog)?\.tiff?)$", r"\1\2", name.lower())
    blanked, count = POLARISATION.subn("*", name)
    return blanked if count else None
