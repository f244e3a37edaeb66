"""A small convolutional network that learns which way noisy stripes run. It is plain Paddle.

python examples/train.py        # on Paddle's CPU kernels
mpsgen run examples/train.py    # on the generated ones, with the same losses
"""

import numpy as np
import paddle
from paddle import nn

STEPS, BATCH, SIDE, DIRECTIONS = 100, 16, 12, 4


def stripes(random):
    """A batch of images, and the direction of each."""
    labels = random.integers(0, DIRECTIONS, BATCH)
    angles = (np.pi * labels / DIRECTIONS)[:, None, None]
    rows, columns = np.indices((SIDE, SIDE))
    phases = random.uniform(0, 2 * np.pi, (BATCH, 1, 1))
    waves = np.sin(1.5 * (rows * np.sin(angles) + columns * np.cos(angles)) + phases)
    images = waves + random.normal(0, 1, waves.shape)
    return paddle.to_tensor(images[:, None].astype("float32")), paddle.to_tensor(labels)


def losses():
    """Takes one step for each loss that it yields."""
    paddle.seed(0)
    random = np.random.default_rng(0)
    network = nn.Sequential(
        *(nn.Conv2D(1, 4, 3, padding=1, bias_attr=False), nn.BatchNorm2D(4), nn.Silu()),
        nn.MaxPool2D(2),
        *(nn.Conv2D(4, 8, 3), nn.Silu()),
        *(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(8, DIRECTIONS)),
    )
    optimizer = paddle.optimizer.Momentum(0.05, 0.9, parameters=network.parameters())
    for _ in range(STEPS):
        images, labels = stripes(random)
        loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        yield loss.item()


if __name__ == "__main__":
    for step, loss in enumerate(losses(), 1):
        print(f"step {step:3} loss {loss:.7f}")
