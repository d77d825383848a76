"""Images of digits and operators, and a network that reads them, for the examples."""

import gzip
import logging
import os
import zlib
from pathlib import Path

import numpy as np
import pooch
import torch
from sklearn.datasets import load_digits
from torch import nn

import lclr_torch as lclr

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"
MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}
# Each stroke is from one point to another, in a box from −1 to 1. A dot is a short stroke.
STROKES = {
    "+": [(-1, 0, 1, 0), (0, -1, 0, 1)],
    "-": [(-1, 0, 1, 0)],
    "*": [(-0.8, -0.8, 0.8, 0.8), (-0.8, 0.8, 0.8, -0.8)],
    "/": [(-1, 0, 1, 0), (0, -0.8, 0.05, -0.75), (0, 0.8, 0.05, 0.75)],
}


def digit_images(source: str = "mnist") -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """28 × 28 images and their digits, by split. The dev images come from the training set."""
    if source not in ("mnist", "sklearn"):
        raise lclr.LCLRError(f"the images are mnist or sklearn, got {source}")
    try:
        images, digits, ends = mnist() if source == "mnist" else small_digits()
    except (OSError, ValueError, EOFError, zlib.error) as error:  # unreachable, or damaged
        logging.warning("no MNIST (%s), so scikit-learn's 1,797 digits stand in", error)
        images, digits, ends = small_digits()
    splits = zip(np.split(images, ends), np.split(digits, ends), strict=True)
    return dict(zip(("train", "dev", "test"), splits, strict=True))


def mnist() -> tuple[np.ndarray, np.ndarray, list[int]]:
    """MNIST (LeCun, Cortes and Burges), from $LCLR_DATA/mnist or else by download."""
    arrays = []
    for name, md5 in MD5.items():
        path = Path(os.environ.get("LCLR_DATA", "."), "mnist", name).expanduser()
        if not path.is_file():
            path = Path(pooch.retrieve(MIRROR + name, f"md5:{md5}"))
        header = 16 if "images" in name else 8
        arrays.append(np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header))
    images = np.concatenate(arrays[::2]).reshape(-1, 28, 28)
    return images, np.concatenate(arrays[1::2]), [57_000, 60_000]


def small_digits() -> tuple[np.ndarray, np.ndarray, list[int]]:
    """UCI's optical digits (Alpaydin and Kaynak, CC BY 4.0), enlarged from 8 × 8."""
    data = load_digits()
    images = np.pad(np.kron(15 * data.images, np.ones((3, 3))), [(0, 0), (2, 2), (2, 2)])
    order = np.random.default_rng(0).permutation(len(images))
    return images[order].astype(np.uint8), data.target[order], [1300, 1500]


def operator_images(sign: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 28, 28) drawings of + − × or ÷, with shaky ends, and of varied size and thickness."""
    ends = np.array(STROKES[sign]).reshape(-1, 2, 2) @ (1, 1j)
    ends = ends + 0.12 * rng.normal(size=(count, *ends.shape, 2)) @ (1, 1j)
    turn = rng.uniform(6, 10, (count, 1, 1)) * np.exp(0.15j * rng.normal(size=(count, 1, 1)))
    start, stop = (ends * turn).astype(np.complex64).T[..., None, None]
    pixels = np.add.outer(1j * np.arange(-13.5, 14), np.arange(-13.5, 14)).astype(np.complex64)
    along = ((pixels - start) / (stop - start)).real.clip(0, 1)
    distance = abs(start + along * (stop - start) - pixels).min(axis=0)
    return (255 * (rng.uniform(1.2, 2.2, (count, 1, 1)) - distance).clip(0, 1)).astype(np.uint8)


class DigitReader(nn.Module):
    """From (..., 28, 28) pixels of 0 to 255, to (..., outputs). Training distorts the images."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 16, 5), nn.MaxPool2d(2), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 5), nn.MaxPool2d(2), nn.BatchNorm2d(32), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 4 * 4, 128), nn.ReLU(), nn.Linear(128, outputs)),
        ).to(memory_format=torch.channels_last)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        images = pixels.reshape(-1, 1, 28, 28) / 255
        if self.training:
            noise = 0.07 * torch.randn(len(images), 2, 3, device=images.device)
            affine = torch.eye(2, 3, device=images.device) + noise
            grid = nn.functional.affine_grid(affine, images.shape, align_corners=False)
            images = nn.functional.grid_sample(images, grid, align_corners=False)
        return self.layers(images).view(*pixels.shape[:-2], -1)
