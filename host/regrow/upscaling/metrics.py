"""PSNR and SSIM, as the super-resolution literature measures them: on 8-bit BT.601 luma."""

import cv2
import numpy as np

from .tiles import cut

SSIM_WINDOW = 11
_TILE = (512, 2048)


def studio_luma(rgb: np.ndarray) -> np.ndarray:
    luma = np.empty(rgb.shape[:2], np.uint8)
    for box in cut(rgb.shape, _TILE):
        box.of(luma)[:] = np.rint(16 + box.of(rgb) @ (np.array([65.481, 128.553, 24.966]) / 255))
    return luma


def psnr(result: np.ndarray, truth: np.ndarray) -> float:
    """In dB, and 100 at most, so that one exact picture leaves a mean finite."""
    return float(10 * np.log10(255**2 / max(cv2.norm(result, truth, cv2.NORM_L2SQR) / truth.size, 255**2 / 1e10)))


def ssim(result: np.ndarray, truth: np.ndarray) -> float:
    """Wang et al.'s index, averaged over the Gaussian windows that lie wholly inside."""
    reach = SSIM_WINDOW // 2
    shape = (truth.shape[0] - 2 * reach, truth.shape[1] - 2 * reach)

    def mean(plane: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(plane, (SSIM_WINDOW, SSIM_WINDOW), 1.5)[reach:-reach, reach:-reach]

    total, low, lower = 0.0, (0.03 * 255) ** 2, (0.01 * 255) ** 2
    for box in cut(shape, _TILE):
        whole = box._replace(bottom=box.bottom + 2 * reach, right=box.right + 2 * reach)
        a, b = whole.of(result).astype(float), whole.of(truth).astype(float)
        mean_a, mean_b = mean(a), mean(b)
        both, each = mean_a * mean_b, mean_a**2 + mean_b**2
        index = (
            (2 * both + lower)
            * (2 * (mean(a * b) - both) + low)
            / ((each + lower) * (mean(a * a + b * b) - each + low))
        )
        total += float(index.sum())
    return total / (shape[0] * shape[1])
