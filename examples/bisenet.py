"""Trains BiSeNetV2 briefly on drawn shapes, and converts it from PyTorch to ONNX to TFLite.

The weights prove the conversion and nothing more: they know discs, boxes and triangles, not photos.
Usage: python examples/bisenet.py [-o bisenet.tflite] [--steps 150]
"""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from bisenet_model import BiSeNetV2

import regrow
from regrow.segmentation import convert_segmenter

LABELS = ["background", "disc", "box", "triangle"]
SIZE = WIDTH, HEIGHT = 128, 96


def draw_scene(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A picture and its mask. Each shape has a tint of its own, so that little training is enough."""
    picture = cv2.resize(random.uniform(60, 190, (3, 4, 1)).repeat(3, axis=2), SIZE)
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for shape in random.permutation([1, 2, 3]).tolist():
        x, y, r = (int(random.integers(*span)) for span in ((0, WIDTH), (0, HEIGHT), (14, 30)))
        if shape == 1:
            cv2.circle(mask, (x, y), r, [shape], cv2.FILLED)
        elif shape == 2:
            cv2.rectangle(mask, (x - r, y - r), (x + r, y + r), [shape], cv2.FILLED)
        else:
            cv2.fillPoly(mask, [np.array([(x, y - r), (x + r, y + r), (x - r, y + r)])], [shape])
        picture[mask == shape] = random.uniform(30, 150, 3) + 100 * np.eye(3)[shape - 1]
    return (picture + random.normal(0, 8, picture.shape)).clip(0, 255).astype(np.uint8), mask


def train(steps: int, random: np.random.Generator) -> BiSeNetV2:
    torch.manual_seed(0)
    network = BiSeNetV2(len(LABELS))
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for step in range(steps):
        pictures, masks = (
            torch.from_numpy(np.stack(part)) for part in zip(*(draw_scene(random) for _ in range(4)), strict=True)
        )
        loss = torch.nn.functional.cross_entropy(network(pictures.permute(0, 3, 1, 2) / 127.5 - 1), masks.long())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 15 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", file=sys.stderr)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("bisenet.tflite"))
    parser.add_argument("--steps", type=int, default=150)
    arguments, random = parser.parse_args(), np.random.default_rng(0)

    network = train(arguments.steps, random)
    pictures, masks = zip(*(draw_scene(random) for _ in range(16)), strict=True)
    for stage in convert_segmenter(
        network, arguments.output, size=SIZE, normalise="-1..1", labels=LABELS, argmax=True, photos=pictures
    ):
        print(stage)

    segmenter = regrow.SimpleSegmenter(arguments.output)  # the file now says how to normalise, and names its classes
    right = np.mean([segmenter.segment(picture).mask == mask for picture, mask in zip(pictures, masks, strict=True)])
    print(f"Briefly trained ({arguments.steps} steps, drawn shapes): {right:.1%} of pixels are right on new scenes")


if __name__ == "__main__":
    try:
        main()
    except regrow.RegrowError as error:
        sys.exit(str(error))
