"""Fills a template, escaping every value, and turns arrays into inline pictures."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from sar_keras.utils.storage import write_text

THUMBNAIL_SIDE = 192


def write_page(path: Path, template: str, is_simulated: bool, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sar_keras.reports"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["percent"] = lambda share: "n/a" if share is None else f"{share:.1%}"
    environment.filters["short"] = lambda name: name.rpartition("/")[2]
    write_text(path, environment.get_template(template).render(is_simulated=is_simulated, **content))


def picture(pixels: np.ndarray, largest_side: int | None = None, kind: str = "PNG") -> str:
    """A data URI of bytes, or of floats in 0..1."""
    image = Image.fromarray(
        pixels if pixels.dtype == np.uint8 else (pixels.clip(0, 1) * 255).astype(np.uint8)
    )
    if largest_side:
        image.thumbnail((largest_side, largest_side))
    encoded = io.BytesIO()
    image.save(encoded, kind, quality=85)
    return f"data:image/{kind.lower()};base64," + base64.b64encode(encoded.getvalue()).decode()


def chip_picture(amplitudes: np.ndarray, like: np.ndarray | None = None) -> str:
    """A thumbnail on a square-root scale, which shows sea and ship at once. White is the peak of `like`."""
    white = float((amplitudes if like is None else like).max()) or 1.0
    return picture(np.sqrt(amplitudes / white), THUMBNAIL_SIDE)
