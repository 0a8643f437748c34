"""BiSeNetV2 (Yu et al., 2021), without the auxiliary heads that only training uses."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1, relu: bool = True) -> nn.Module:
    layers = [
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, *([nn.ReLU()] if relu else []))


def enlarge(x: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(x, size=like.shape[2:], mode="bilinear", align_corners=False)


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.fuse = conv(3, 16, stride=2), conv(32, 16)
        self.learned, self.pooled = nn.Sequential(conv(16, 8, 1), conv(8, 16, stride=2)), nn.MaxPool2d(3, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        return self.fuse(torch.cat([self.learned(x), self.pooled(x)], dim=1))


class GatherExpand(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        wide = 6 * inputs
        depthwise = [conv(inputs, wide, stride=stride, groups=inputs, relu=False)]
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            depthwise.append(conv(wide, wide, groups=wide, relu=False))
            self.shortcut = nn.Sequential(
                conv(inputs, inputs, stride=stride, groups=inputs, relu=False), conv(inputs, outputs, 1, relu=False)
            )
        self.body = nn.Sequential(conv(inputs, inputs), *depthwise, conv(wide, outputs, 1, relu=False))

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


class ContextEmbedding(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.context, self.last = nn.Sequential(nn.BatchNorm2d(128), conv(128, 128, 1)), conv(128, 128)

    def forward(self, x: Tensor) -> Tensor:
        return self.last(x + self.context(x.mean(dim=(2, 3), keepdim=True)))


class GuidedAggregation(nn.Module):
    """The semantic branch gates the detail branch, at the scale of each."""

    def __init__(self) -> None:
        super().__init__()
        self.detail_fine, self.gate_coarse = (
            nn.Sequential(conv(128, 128, groups=128, relu=False), nn.Conv2d(128, 128, 1)) for _ in range(2)
        )
        self.detail_coarse = nn.Sequential(conv(128, 128, stride=2, relu=False), nn.AvgPool2d(3, 2, 1))
        self.gate_fine, self.last = conv(128, 128, relu=False), conv(128, 128)

    def forward(self, detail: Tensor, semantic: Tensor) -> Tensor:
        fine = self.detail_fine(detail) * torch.sigmoid(enlarge(self.gate_fine(semantic), detail))
        coarse = self.detail_coarse(detail) * torch.sigmoid(self.gate_coarse(semantic))
        return self.last(fine + enlarge(coarse, detail))


class BiSeNetV2(nn.Module):
    def __init__(self, classes: int, head: int = 256) -> None:
        super().__init__()
        stages = [(3, 64, 2), (64, 64, 1), (64, 64, 2), (64, 64, 1), (64, 64, 1), (64, 128, 2), *[(128, 128, 1)] * 2]
        self.detail = nn.Sequential(*(conv(inputs, outputs, stride=stride) for inputs, outputs, stride in stages))
        stages = [(16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 1), (64, 128, 2), *[(128, 128, 1)] * 3]
        self.semantic = nn.Sequential(Stem(), *(GatherExpand(*stage) for stage in stages), ContextEmbedding())
        self.aggregation = GuidedAggregation()
        self.head = nn.Sequential(conv(128, head), nn.Dropout(0.1), nn.Conv2d(head, classes, 1))

    def forward(self, image: Tensor) -> Tensor:
        return enlarge(self.head(self.aggregation(self.detail(image), self.semantic(image))), image)
