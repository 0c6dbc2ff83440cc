"""What a run writes for TensorBoard."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams

from sar_keras.chips.records import ChipRecord
from sar_keras.config.settings import as_text
from sar_keras.training.augmentation import Augmentation, augment
from sar_keras.utils.storage import remove, write_text, written_whole

SPRITE_SIDE = 48
INPUTS_SHOWN = 8
MAX_PROJECTED = 1000


class TensorBoardLog:
    """Starts afresh each time: a resumed run's epochs are written again from its checkpoint, once each."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        remove(folder)
        self.folder = folder
        self.epochs_written = 0
        self.writer = tf.summary.create_file_writer(str(folder))
        with self.writer.as_default():
            hparams.hparams({k: v if isinstance(v, int | float) else as_text(v) for k, v in settings.items()})

    def write_inputs(self, images: np.ndarray, augmentation: Augmentation) -> None:
        batch = images[np.linspace(0, len(images) - 1, INPUTS_SHOWN).astype(int), ..., :1]
        augmented = augment({"images": batch} | augmentation.draw(batch.shape, seed=0, step=0))
        with self.writer.as_default(step=0):
            tf.summary.image("inputs/prepared", batch, max_outputs=INPUTS_SHOWN)
            tf.summary.image("inputs/augmented", augmented, max_outputs=INPUTS_SHOWN)

    def write_history(self, history: list[dict[str, float]]) -> None:
        for epoch, logs in enumerate(history[self.epochs_written :], self.epochs_written + 1):
            with self.writer.as_default(step=epoch):
                for name, value in logs.items():
                    tf.summary.scalar(_tag(name), value)
        self.epochs_written = len(history)
        self.writer.flush()

    def write_scores(self, metrics: dict[str, Any], confusion: np.ndarray) -> None:
        """`confusion` is a picture."""
        with self.writer.as_default(step=metrics["kept_epoch"]):
            tf.summary.image("test/confusion_matrix", confusion[None])
            for name in ("accuracy", "balanced_accuracy", "macro_f1"):
                tf.summary.scalar(f"test/{name}", metrics[name])

    def write_embeddings(self, embeddings: np.ndarray, images: np.ndarray, records: list[ChipRecord]) -> None:
        every = slice(None, None, 1 + len(records) // MAX_PROJECTED)
        embeddings = embeddings[every]
        images = images[every]
        records = records[every]
        write_text(
            self.folder / "embeddings.tsv", "".join("\t".join(map(str, row)) + "\n" for row in embeddings)
        )
        rows = [("label", "path"), *((record.label, " ".join(record.name.split())) for record in records)]
        write_text(self.folder / "metadata.tsv", "".join("\t".join(row) + "\n" for row in rows))
        across = math.ceil(math.sqrt(len(images)))
        sprite = Image.new("L", (across * SPRITE_SIDE,) * 2)
        for index, image in enumerate(images):
            tile = Image.fromarray((np.sqrt(image[..., 0]) * 255).astype(np.uint8)).resize((SPRITE_SIDE,) * 2)
            sprite.paste(tile, (index % across * SPRITE_SIDE, index // across * SPRITE_SIDE))
        with written_whole(self.folder / "sprite.png") as scratch:
            sprite.save(scratch)

        config = projector.ProjectorConfig()
        # Relative paths, so that the run folder can be moved.
        entry = config.embeddings.add(
            tensor_name="ships", tensor_path="embeddings.tsv", metadata_path="metadata.tsv"
        )
        entry.sprite.image_path = "sprite.png"
        entry.sprite.single_image_dim.extend([SPRITE_SIDE] * 2)
        projector.visualize_embeddings(str(self.folder), config)

    def close(self) -> None:
        self.writer.close()


def _tag(name: str) -> str:
    for group in ("validation", "learning_rate"):
        if name.startswith(group):
            return f"{group}/{name.removeprefix(f'{group}_')}"
    return f"train/{name}"
