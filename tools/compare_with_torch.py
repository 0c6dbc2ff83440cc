"""Checks the ported ImageNet backbones against timm's own networks, with the same weights.

pip install torch timm
python tools/compare_with_torch.py
"""

import sys
from typing import Any
from unittest import mock

import numpy as np
import timm
import torch

from sar_keras.config.catalogue import BACKBONES
from sar_keras.datasets.simulator import simulate_chip
from sar_keras.utils.backend import start_backend

TOLERANCE = 1e-4  # of the largest feature
CASES = (
    ("resnet18", 224),
    ("resnet18", 97),
    ("resnet34", 97),
    ("resnet50", 97),
    ("convnext_tiny", 96),
    ("vgg16", 96),
    ("inception_v3", 299),
    ("inception_v3", 150),
)


def torch_features(name: str, images: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        features = network.forward_features(torch.from_numpy(images).permute(0, 3, 1, 2))
        if "convnext" in name:  # Keras's ends with the norm that timm keeps in its head
            features = network.head.norm(features)
        return features.permute(0, 2, 3, 1).numpy()


def keras_pooling() -> Any:
    """Makes PyTorch's average pooling leave the padding out, as Keras's does."""
    pool = torch.nn.functional.avg_pool2d
    return mock.patch.object(
        torch.nn.functional,
        "avg_pool2d",
        lambda *given, **named: pool(*given, **named, count_include_pad=False),
    )


def main() -> int:
    start_backend()
    from sar_keras.models.backbones.pretrained import build_backbone

    worst = 0.0
    random = np.random.default_rng(0)
    for backbone, side in CASES:
        name = str(BACKBONES[backbone].hub_name)
        chips = np.stack([simulate_chip("Carrier", random, side).amplitudes for _ in range(6)]).clip(0, 2) - 1
        images = np.stack([chips[:2], chips[2:4], chips[4:]], axis=-1)
        ours = np.asarray(build_backbone(backbone, (side, side), name)(images))
        as_published = torch_features(name, images)
        with keras_pooling():
            alike = torch_features(name, images)
        difference = float(np.abs(ours - alike).max() / alike.max())
        correlation = np.corrcoef(ours.ravel(), as_published.ravel())[0, 1]
        print(
            f"{name} at {side} px: largest difference {difference:.1e} of the largest feature; with "
            f"PyTorch's own pooling, correlation {correlation:.4f}"
        )
        worst = max(worst, difference)
    return int(not worst <= TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
