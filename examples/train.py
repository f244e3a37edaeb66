"""A small network that learns two spirals. It is plain Paddle, and knows nothing of mpsgen.

python examples/train.py        # on Paddle's CPU kernels
mpsgen run examples/train.py    # on the generated ones, with the same losses
"""

import numpy as np
import paddle
from paddle import nn

STEPS = 100
POINTS = 256

random = np.random.default_rng(0)
labels = np.arange(POINTS) % 2
radius = random.uniform(0.2, 2.0, POINTS)
angle = 2.5 * radius + np.pi * labels + random.normal(0, 0.15, POINTS)
points = paddle.to_tensor(np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1), "float32")
targets = paddle.to_tensor(np.eye(2)[labels], "float32")

paddle.seed(0)
network = nn.Sequential(
    *(nn.Linear(2, 32), nn.Mish()),
    *(nn.Linear(32, 32), nn.GELU()),
    *(nn.Linear(32, 16), nn.Tanh()),
    *(nn.Linear(16, 2), nn.LogSoftmax()),
)
optimizer = paddle.optimizer.Momentum(0.1, 0.9, parameters=network.parameters())

for step in range(1, STEPS + 1):
    loss = -(network(points) * targets).sum(axis=1).mean()
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    print(f"step {step:3} loss {loss.item():.7f}")
