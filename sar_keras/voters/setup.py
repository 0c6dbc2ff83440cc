"""What a voter is built from."""

from dataclasses import dataclass

import keras

from sar_keras.config.catalogue import LOSSES, InputScaling
from sar_keras.config.recipe import Recipe
from sar_keras.models import build_base, build_head, build_network
from sar_keras.models.backbones.pretrained import build_backbone, input_scaling
from sar_keras.models.seeding import seed_weights
from sar_keras.models.stages import without_last_stages
from sar_keras.utils.views import Panel


@dataclass(frozen=True)
class VoterSetup:
    """One voter's settings, and the sizes of its task.

    Args:
        settings: its own recipe, with nothing left open. Its `weights` may not name a run.
        shape: the rows, columns and bands of its view.
        classes: how many there are.
        chips_per_epoch: how many chips each epoch draws.
        name: unique within its ensemble.
        left: the column of a prepared chip at which its view starts.
        size_share: its backbone's input, as a share of `shape`.
        scaling: the input scaling, if its weights will be set later. By default, that of `settings.weights`.
        devices: how many share each batch.

    Example:
        probe = Probe(VoterSetup(Recipe(stages=3), (128, 48, 1), classes=5))
    """

    settings: Recipe
    shape: tuple[int, int, int]
    classes: int
    chips_per_epoch: int = 1
    name: str = "network"
    left: int = 0
    size_share: float = 1.0
    scaling: InputScaling | None = None
    devices: int = 1

    @property
    def panel(self) -> Panel:
        rows, columns, _ = self.shape
        return Panel(rows, columns, self.left)

    def build_network(self) -> keras.Model:
        base = self._build_base()
        return build_network(base, self._build_head(base), self.name)

    def _build_base(self) -> keras.Model:
        settings = self.settings
        rows, columns = (max(round(self.size_share * side), settings.min_side) for side in self.shape[:2])
        backbone = build_backbone(
            settings.backbone, (rows, columns), settings.weights, settings.backbone_options
        )
        backbone = without_last_stages(backbone, settings.dropped_stages)
        if settings.weights == "none":
            seed_weights(backbone, [settings.seed, 0])
        base = build_base(
            backbone,
            self.scaling or input_scaling(settings.backbone, settings.weights),
            self.shape,
            with_energy=settings.head == "ship",
            stages=settings.stages or 1,
        )
        # This also fixes the batch-norm statistics.
        base.trainable = not settings.freeze_base
        return base

    def _build_head(self, base: keras.Model) -> keras.Model:
        settings = self.settings
        loss = LOSSES[settings.loss]
        head = build_head(
            base.output_shape,
            self.classes,
            pooling=settings.head,
            dense_units=settings.dense_units,
            dropout=settings.dropout,
            embedding_size=settings.embedding_size if loss.projected else 0,
            proxies=settings.proxies_per_class,
            detached=loss.detached,
        )
        seed_weights(head, [settings.seed, 1])
        return head
