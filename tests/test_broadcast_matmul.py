"""Matrix products that stack their broadcast batch axes, so that no matrix is repeated."""

import mpsgen
import numpy as np
import pytest

# The last three have gradients whose terms would take more memory than the operands.
SHAPES = [
    ([2, 1, 3, 4], [5, 4, 6]),
    ([2, 3, 5, 2, 4], [3, 1, 4, 3]),
    ([2, 1, 3, 1, 2, 4], [1, 5, 3, 2, 4, 3]),
    ([20, 24], [3, 5, 24, 2]),
    ([3, 5, 2, 24], [1, 1, 24, 20]),
    ([9, 1, 2, 2, 30], [8, 2, 30, 3]),
]


def summed_to(products, shape):
    padded = [1] * (products.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return products.sum(axes).reshape(shape).tolist()


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_the_product_and_its_gradients_are_exact(paddle, lowering, shapes):
    """NumPy is the reference, since Paddle's CPU gradient raises for some of these shapes."""
    random = np.random.default_rng(0)
    x, y = (random.integers(-4, 5, shape) for shape in shapes)
    dout = random.integers(-4, 5, (x @ y).shape)
    left, right = (paddle.to_tensor(each, "float32", stop_gradient=False) for each in (x, y))
    with mpsgen.activate(["matmul"], lowering=lowering) as active:
        out = paddle.matmul(left, right)
        out.backward(paddle.to_tensor(dout, "float32"))
    assert active.calls == {"matmul": 1, "matmul_grad": 1}
    assert out.tolist() == (x @ y).tolist()
    assert left.grad.tolist() == summed_to(dout @ y.swapaxes(-1, -2), shapes[0])
    assert right.grad.tolist() == summed_to(x.swapaxes(-1, -2) @ dout, shapes[1])
