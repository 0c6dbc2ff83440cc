"""The default recipe's ResNet18 networks in PyTorch, for `benchmark_speed.py` to time."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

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
        return self.branch(features).add_(self.shortcut(features)).relu_()


class Network(nn.Module):
    """From prepared chips of shape (batch, 1, height, width) to logits."""

    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        self.pools_ship = recipe.head == "ship"
        widths = [64, 64, 64, 128, 128, 256, 256] + ([] if self.pools_ship else [512, 512])
        stem = [*_unit(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
        self.stem = nn.Sequential(*stem)
        self.blocks = nn.ModuleList(map(Block, widths, widths[1:]))
        features = 2 * sum(widths[2::2]) if self.pools_ship else widths[-1]
        standardise = [nn.BatchNorm1d(features, affine=False)] if self.pools_ship else []
        self.head = nn.Sequential(*standardise, nn.Linear(features, classes))

    def forward(self, images: Tensor) -> Tensor:
        scaled = (images.expand(-1, 3, -1, -1) - 0.45) / 0.226
        features = self.stem(scaled.contiguous(memory_format=torch.channels_last))
        pooled = []
        for number, block in enumerate(self.blocks):
            features = block(features)
            if self.pools_ship and number % 2:
                energy = functional.adaptive_avg_pool2d(images.square(), features.shape[2:]) + 1e-6
                pooled.append((features * energy).sum((2, 3)) / energy.sum((2, 3)))
                pooled.append(((features - features.mean((2, 3), True)).square().mean((2, 3)) + 1e-6).sqrt())
        return self.head(torch.cat(pooled, 1) if pooled else features.mean((2, 3)))


def training(
    recipe: Recipe, views: list[np.ndarray], classes: int, steps: int, in_bfloat16: bool = False
) -> Callable[[], list[float]]:
    """Trains a network on each view's batch, one after the other."""
    networks = [_placed(Network(recipe, classes)) for _ in views]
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


def inference(recipe: Recipe, views: list[np.ndarray], classes: int) -> Callable[[], np.ndarray]:
    networks = [_placed(Network(recipe, classes)).eval() for _ in views]

    @torch.inference_mode()
    def run() -> np.ndarray:
        votes = [network(_as_tensor(view)).softmax(1) for network, view in zip(networks, views, strict=True)]
        return torch.stack(votes).mean(0).cpu().numpy()

    return run


def _placed(network: nn.Module) -> nn.Module:
    return network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]


def _as_tensor(images: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(images)).permute(0, 3, 1, 2).to(DEVICE)
