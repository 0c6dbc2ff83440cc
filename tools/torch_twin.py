"""The default recipe's ResNet18 networks in PyTorch, for the benchmarks to time."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

if TYPE_CHECKING:
    from sar_keras.config.recipe import Recipe

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.benchmark = True


def _unit(inputs: int, filters: int, size: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, filters, size, stride, size // 2, bias=False), nn.BatchNorm2d(filters)]


class Block(nn.Module):
    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        stride = filters // inputs
        self.branch = nn.Sequential(
            *_unit(inputs, filters, 3, stride), nn.ReLU(inplace=True), *_unit(filters, filters, 3, 1)
        )
        self.shortcut = nn.Sequential(*_unit(inputs, filters, 1, stride) if stride > 1 else [])

    def forward(self, features: Tensor) -> Tensor:
        summed = self.branch(features)
        summed += self.shortcut(features)
        return functional.relu(summed, inplace=True)


class Backbone(nn.Module):
    """ResNet18's first stages, and the feature map of each."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_unit(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList(
            nn.Sequential(Block(before, width), Block(width, width))
            for before, width in zip([64, *widths], widths, strict=False)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class Network(nn.Module):
    """From prepared chips of shape (batch, 1, height, width) to logits. `head` is ship or pooled."""

    def __init__(self, head: str, classes: int) -> None:
        super().__init__()
        self.pools_ship = head == "ship"
        widths = [64, 128, 256] if self.pools_ship else [64, 128, 256, 512]
        self.backbone: nn.Module = Backbone(widths)
        features = 2 * sum(widths) if self.pools_ship else widths[-1]
        standardise = [nn.BatchNorm1d(features, affine=False)] if self.pools_ship else []
        self.head = nn.Sequential(*standardise, nn.Linear(features, classes))

    def forward(self, images: Tensor) -> Tensor:
        maps = self.backbone(_in_colour(images))
        if not self.pools_ship:
            return self.head(maps[-1].mean((2, 3)))
        pooled = []
        for features in maps:
            energy = functional.adaptive_avg_pool2d(images.square(), features.shape[2:]) + 1e-6
            pooled.append((features * energy).sum((2, 3)) / energy.sum((2, 3)))
            pooled.append(((features - features.mean((2, 3), True)).square().mean((2, 3)) + 1e-6).sqrt())
        return self.head(torch.cat(pooled, 1))


def _in_colour(images: Tensor) -> Tensor:
    return ((images.expand(-1, 3, -1, -1) - 0.45) / 0.226).contiguous(memory_format=torch.channels_last)


def training(
    recipe: "Recipe", views: list[np.ndarray], classes: int, steps: int, in_bfloat16: bool = False
) -> Callable[[], list[float]]:
    """Trains a network on each view's batch, one after the other."""
    networks = [_placed(Network(recipe.head, classes)) for _ in views]
    optimizers = [
        torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)
        for network in networks
    ]
    batches = [_as_tensor(view) for view in views]
    targets = torch.arange(len(views[0]), device=DEVICE) % classes

    def train(network: nn.Module, optimizer: torch.optim.Optimizer, batch: Tensor) -> float:
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(DEVICE, torch.bfloat16, enabled=in_bfloat16):
                logits = network(batch)
            loss = functional.cross_entropy(logits.float(), targets, label_smoothing=recipe.label_smoothing)
            loss.backward()
            optimizer.step()
        return loss.item()

    return lambda: list(map(train, networks, optimizers, batches))


def inference(head: str, views: list[np.ndarray], classes: int, precision: str) -> Callable[[], np.ndarray]:
    """`precision` is float32, bfloat16 or int8."""
    networks = [_placed(Network(head, classes)).eval() for _ in views]
    if precision == "int8":
        for network, view in zip(networks, views, strict=True):
            network.backbone = _quantized(network.backbone, _in_colour(_as_tensor(view)))

    @torch.inference_mode()
    @torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bfloat16")
    def run() -> np.ndarray:
        votes = [network(_as_tensor(view)).softmax(1) for network, view in zip(networks, views, strict=True)]
        return torch.stack(votes).mean(0).float().cpu().numpy()

    return run


def _quantized(backbone: nn.Module, images: Tensor) -> nn.Module:
    from torch.ao.quantization import get_default_qconfig_mapping, quantize_fx

    observed = quantize_fx.prepare_fx(backbone, get_default_qconfig_mapping("x86"), (images,))
    observed(images)
    return quantize_fx.convert_fx(observed)


def _placed(network: Network) -> Network:
    return network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]


def _as_tensor(images: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(images)).permute(0, 3, 1, 2).to(DEVICE)
