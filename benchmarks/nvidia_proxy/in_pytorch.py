"""The tensor workloads in PyTorch. Each function takes Paddle's attributes, then the tensors."""

import torch
from torch.nn import functional


def _pool(a, x):
    if a["global_pooling"] or a["adaptive"]:
        return functional.adaptive_avg_pool2d(x, 1 if a["global_pooling"] else a["kernel_size"])
    pool = functional.max_pool2d if a["pooling_type"] == "max" else functional.avg_pool2d
    return pool(x, a["kernel_size"], a["strides"], a["paddings"][:2])


def _adamw(a, param, grad, rate, first, second, power1, power2):
    betas = {"beta1": a["beta1"], "beta2": a["beta2"], "eps": a["epsilon"]}
    lists = [param], [grad], [first], [second], [], [power1]
    torch._fused_adamw_(
        *lists, lr=1e-3, weight_decay=a["coeff"], amsgrad=False, maximize=False, **betas
    )


PEERS = {
    "sum": lambda a, x: x.sum(a["dims"]),
    "argmax": lambda a, x: x.argmax(-1),
    "cumsum": lambda a, x: x.cumsum(-1),
    "softmax": lambda a, x: x.softmax(a["axis"]),
    "log_softmax": lambda a, x: x.log_softmax(a["axis"]),
    "layer_norm": lambda a, x, *affine: functional.layer_norm(x, x.shape[-1:], *affine),
    "batch_norm_infer": lambda a, *tensors: functional.batch_norm(*tensors),
    "transpose": lambda a, x: x.permute(a["axis"]).clone(memory_format=torch.contiguous_format),
    "concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "pool2d": _pool,
    "nearest_interp": lambda a, x: functional.interpolate(x, scale_factor=a["scale"]),
    "depthwise_conv2d": lambda a, x, weights: functional.conv2d(
        x, weights, None, a["strides"], a["paddings"][:2], 1, a["groups"]
    ),
    "adamw": _adamw,
}
