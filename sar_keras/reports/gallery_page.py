"""gallery.html: each stage of suppression, for the weakest results and a sample of the rest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import SuppressOptions
from sar_keras.reports.rendering import THUMBNAIL_SIDE, chip_picture, picture, write_page
from sar_keras.sidelobe.methods import suppress
from sar_keras.sidelobe.quality import Quality
from sar_keras.utils.parallel import map_in_threads

WORST_SHOWN = 30
OTHERS_SHOWN = 20


@dataclass(frozen=True)
class ChipResult:
    record: ChipRecord
    quality: Quality
    kept_share: float
    adaptations: str
    doubt: str
    is_simulated: bool


def write_gallery(path: Path, results: list[ChipResult], settings: SuppressOptions) -> None:
    def pictured(result: ChipResult) -> dict[str, Any]:
        amplitudes = load_chip(result.record, settings).amplitudes
        suppression = suppress(amplitudes, settings.method)
        stages = {
            title: picture(stage / max(float(stage.max()), 1e-9), THUMBNAIL_SIDE)
            for title, stage in suppression.stages.items()
        }
        final = chip_picture(suppression.image, like=amplitudes)
        return {
            "result": result,
            "pictures": {"original": chip_picture(amplitudes), **stages, "suppressed": final},
        }

    ranked = sorted(results, key=lambda result: (not result.doubt, result.quality.contrast))
    others = ranked[WORST_SHOWN:]
    shown = ranked[:WORST_SHOWN] + others[:: max(1, len(others) // OTHERS_SHOWN)][:OTHERS_SHOWN]
    chips = list(map_in_threads(pictured, shown))
    write_page(
        path,
        "gallery.html",
        any(result.is_simulated for result in results),
        method=settings.method,
        total=len(results),
        chips=chips,
    )
