"""networks.py KIND WEIGHTS PHOTOGRAPH: freezes a network of the library timm, with the photograph as its input."""

from __future__ import annotations

import sys

import numpy as np
from graph import Array, Graph, integers
from PIL import Image
from safetensors.numpy import load_file

KIND, WEIGHTS, PHOTOGRAPH = sys.argv[1], load_file(sys.argv[2]), sys.argv[3]
GRAPH = Graph(KIND)


def picture(shift: int) -> Array:
    """As ImageNet's networks take it."""
    pixels = Image.open(PHOTOGRAPH).convert("RGB").resize((256, 256)).crop((16 + shift, 16, 240 + shift, 240))
    values = (np.asarray(pixels) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.array([values], "float32")


def pad(x: str, by: int) -> str:
    """PyTorch pads both sides alike, which TensorFlow's SAME does not with a stride."""
    return GRAPH.op("Pad", x, integers([[0, 0], [by, by], [by, by], [0, 0]])) if by else x


def layer(x: str, convolution: str, norm: str, stride: int = 1, activation: str = "") -> str:
    weights, is_depthwise = WEIGHTS[f"{convolution}.weight"], convolution.endswith("_dw")
    op, order = ("DepthwiseConv2dNative", (2, 3, 0, 1)) if is_depthwise else ("Conv2D", (2, 3, 1, 0))
    x, padding = (x, "SAME") if stride == 1 else (pad(x, weights.shape[2] // 2), "VALID")
    x = GRAPH.op(op, x, weights.transpose(order), strides=[1, stride, stride, 1], padding=padding)
    statistics = (WEIGHTS[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var"))
    x = GRAPH.op("FusedBatchNormV3", x, *statistics, U="float32", epsilon=1e-5, is_training=False)
    return GRAPH.op(activation, x) if activation else x


def classify(x: str, name: str) -> str:
    x = GRAPH.op("MatMul", GRAPH.op("Mean", x, integers([1, 2])), WEIGHTS[f"{name}.weight"].T)
    return GRAPH.op("BiasAdd", x, WEIGHTS[f"{name}.bias"])


def resnet18(x: str) -> str:
    x = pad(layer(x, "conv1", "bn1", 2, "Relu"), 1)
    x = GRAPH.op("MaxPool", x, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="VALID")
    for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        shrinks = f"{name}.downsample.0.weight" in WEIGHTS
        y = layer(x, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1, "Relu")
        y = layer(y, f"{name}.conv2", f"{name}.bn2")
        if shrinks:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        x = GRAPH.op("Relu", GRAPH.op("AddV2", x, y))
    return classify(x, "fc")


def mobilenetv2(x: str) -> str:
    x = layer(x, "conv_stem", "bn1", 2, "Relu6")
    x = layer(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", 1, "Relu6")
    x = layer(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, (blocks, stride) in enumerate([(2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1)], 1):
        for block in range(blocks):
            name = f"blocks.{stage}.{block}"
            y = layer(x, f"{name}.conv_pw", f"{name}.bn1", 1, "Relu6")
            y = layer(y, f"{name}.conv_dw", f"{name}.bn2", 1 if block else stride, "Relu6")
            y = layer(y, f"{name}.conv_pwl", f"{name}.bn3")
            x = GRAPH.op("AddV2", x, y) if block else y
    return classify(layer(x, "conv_head", "bn2", 1, "Relu6"), "classifier")


GRAPH.save({"resnet18": resnet18, "mobilenetv2": mobilenetv2}[KIND](GRAPH.input("a", picture(0))))
np.save("moved.npy", picture(1))
