"""Ordinary Paddle models, with seeded weights, for the tests and the benchmarks."""

import numpy as np
import paddle
from paddle import nn

WORDS, WIDTH, LENGTH = 50, 32, 12
NAMES = ("resnet18", "mobilenet_v3_small", "transformer")


class CausalTransformer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = nn.Embedding(LENGTH, WIDTH)
        block = nn.TransformerEncoderLayer(WIDTH, 4, 64, 0.0, "gelu", normalize_before=True)
        self.blocks = nn.TransformerEncoder(block, 2, nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, ids):
        length = ids.shape[1]
        future = paddle.triu(paddle.full([length, length], -1e9), 1)
        return self.head(self.blocks(self.words(ids) + self.places(paddle.arange(length)), future))


def build(name):
    paddle.seed(0)
    if name == "transformer":
        return CausalTransformer()
    model = getattr(paddle.vision.models, name)(num_classes=10)
    # Fresh statistics are 0 and 1, which would hide a kernel that ignores them.
    for layer in model.sublayers():
        if isinstance(layer, nn.BatchNorm2D | nn.BatchNorm):
            layer._mean.set_value(paddle.uniform(layer._mean.shape, min=-0.2, max=0.2))
            layer._variance.set_value(paddle.uniform(layer._mean.shape, min=0.3, max=1.2))
    return model


def example(name, seed=0, batch=2, side=64):
    random = np.random.default_rng(seed)
    if name == "transformer":
        return paddle.to_tensor(random.integers(0, WORDS, (batch, LENGTH)))
    return paddle.to_tensor(random.normal(size=(batch, 3, side, side)).astype("float32"))


def distance(got, expected):
    """The relative norm of the difference."""
    got, expected = (np.asarray(each, "float64") for each in (got, expected))
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)
