"""The first blocks of a frozen ResNet-18 (He et al., 2016), with its weights named as timm and torchvision do."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.errors import InputError


class Norm(nn.BatchNorm2d):
    frames = 0  # if above 0, each run of so many pictures is normalised by its own statistics

    def forward(self, maps: Tensor) -> Tensor:
        if not self.frames:
            return super().forward(maps)
        # By hand, since torch's group_norm is ten times slower on maps with their channels last.
        _, channels, height, width = maps.shape
        stacks = maps.movedim(1, 3).reshape(-1, self.frames * height * width, channels)
        centered = stacks - stacks.mean(1, keepdim=True)
        scale = self.weight * torch.rsqrt(centered.square().mean(1, keepdim=True) + self.eps)
        return torch.addcmul(self.bias, centered, scale).reshape(-1, height, width, channels).movedim(3, 1)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), Norm(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), Norm(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), Norm(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu_(self.bn2(self.conv2(F.relu_(self.bn1(self.conv1(maps))))) + self.downsample(maps))


class ResNetStart(nn.Module):
    """The first convolution and up to four blocks, which is to the end of `layer2`."""

    def __init__(self, blocks: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), Norm(64)
        self.layer1 = nn.Sequential(*[Block(64, 64), Block(64, 64)][:blocks])
        self.layer2 = nn.Sequential(*[Block(64, 128), Block(128, 128)][: max(blocks - 2, 0)])
        self.requires_grad_(False)

    def forward(self, frames: Tensor) -> Tensor:
        return self.layer2(self.layer1(F.max_pool2d(F.relu_(self.bn1(self.conv1(frames))), 3, 2, 1)))

    def normalise_by_stack(self, frames: int) -> None:
        for layer in self.modules():
            if isinstance(layer, Norm):
                layer.frames = frames

    def load(self, weights: dict[str, Tensor]) -> None:
        wanted = self.state_dict()
        for name, tensor in wanted.items():
            if name not in weights or weights[name].shape != tensor.shape:
                raise InputError(f"options.weights: these are no ResNet-18's. They lack {name}, {tuple(tensor.shape)}.")
        self.load_state_dict({name: weights[name] for name in wanted})
