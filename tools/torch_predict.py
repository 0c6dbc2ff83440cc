"""The plain PyTorch script that `benchmark_files.py` times: a folder of one-band chips to a CSV of labels.

python tools/torch_predict.py DIR OUTPUT.csv resnet18|same

resnet18 is the usual network at 224 pixels. same is the two networks that our default has for long hulls.
Both have random weights, and neither turns a chip, flattens its sea or checks anything.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional
from torch_twin import Network

CLASSES = 5
WINDOW = 256
# Each network's head, and its input's rows and columns.
NETWORKS = {"resnet18": [("pooled", (224, 224))], "same": [("ship", (86, 32)), ("ship", (128, 48))]}


class Chips(torch.utils.data.Dataset):
    def __init__(self, paths: list[Path], size: tuple[int, int]) -> None:
        self.paths = paths
        self.size = size

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        image = Image.open(self.paths[index])
        left, top = ((side - WINDOW) // 2 for side in image.size)
        window = image.crop((left, top, left + WINDOW, top + WINDOW))
        pixels = np.asarray(window.resize(self.size[::-1], Image.Resampling.BILINEAR), np.float32)
        return torch.from_numpy(np.sqrt(pixels / (pixels.max() or 1)))[None]


def main(folder: str, output: str, kind: str) -> None:
    paths = sorted(Path(folder).rglob("*.tif*"))
    networks = {size: Network(head, CLASSES).eval() for head, size in NETWORKS[kind]}
    for network in networks.values():
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
    labels = []
    with torch.inference_mode():
        for batch in torch.utils.data.DataLoader(Chips(paths, max(networks)), batch_size=32):
            votes = [
                network(functional.interpolate(batch, size)).softmax(1) for size, network in networks.items()
            ]
            labels += torch.stack(votes).mean(0).argmax(1).tolist()
    with Path(output).open("w", newline="") as stream:
        csv.writer(stream).writerows(zip(paths, labels, strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
