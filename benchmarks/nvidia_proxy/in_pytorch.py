"""The recorded calls in PyTorch. A gradient is what autograd runs for the forward function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from launch import DEVICE
from mpsgen.arrays import each_array, mapped
from mpsgen.entries.model import Entry
from mpsgen.workflows.peers import same_function
from torch.nn import functional
from workloads import FUSED, OPTIMIZERS, VIEWS, Call


def _channels_second(function):
    """PyTorch takes an image whose channels are last as a view."""

    def permuted(a, x, *others):
        if "NHWC" not in (a.get("data_layout"), a.get("data_format")):
            return function(a, x, *others)
        return function(a, x.movedim(-1, 1), *others).movedim(1, -1)

    return permuted


def _padding(a):
    """Paddle may list both sides of each axis."""
    return a["paddings"][:: len(a["paddings"]) // 2]


def _pool(a, x):
    if a["global_pooling"] or a["adaptive"]:
        return functional.adaptive_avg_pool2d(x, 1 if a["global_pooling"] else a["kernel_size"])
    window = a["kernel_size"], a["strides"], _padding(a)
    if a["pooling_type"] == "max":
        return functional.max_pool2d(x, *window, ceil_mode=a["ceil_mode"])
    return functional.avg_pool2d(x, *window, a["ceil_mode"], not a["exclusive"])


def _resize(a, x, *_):
    if a["scale"]:
        return functional.interpolate(x, scale_factor=a["scale"])
    return functional.interpolate(x, (a["out_h"], a["out_w"]))


def _blend(a, x, *_):
    size = a["out_h"], a["out_w"]
    return functional.interpolate(x, size, None, a["interp_method"], a["align_corners"])


def _is_training(a):
    return not (a.get("is_test", True) or a["use_global_stats"])


def _batch_norm(a, *tensors):
    return functional.batch_norm(*tensors, _is_training(a), 1 - a["momentum"], a["epsilon"])


def _aligned(a, x, y):
    """The old binary ops line up the smaller operand at an axis."""
    return y if a["axis"] < 0 else y.reshape(*y.shape, *[1] * (x.ndim - y.ndim - a["axis"]))


def _scale(a, x):
    """One kernel, as ours is."""
    bias = a["bias"] * (1 if a["bias_after_scale"] else a["scale"])
    return torch.rsub(x, bias, alpha=-a["scale"]) if bias else x * a["scale"]


def _slice(a, x):
    index = [slice(None)] * x.ndim
    for axis, start, end in zip(a["axes"], a["starts"], a["ends"], strict=True):
        index[axis] = slice(start, end)
    return x[tuple(index)]


def _cross_entropy(a, logits, label):
    return functional.cross_entropy(logits.flatten(0, -2), label.flatten(), reduction="none")


def _adamw(a, param, grad, rate, first, second, _, power1, *unused):
    betas = {"beta1": a["beta1"], "beta2": a["beta2"], "eps": a["epsilon"]}
    lists = [param], [grad], [first], [second], [], [power1]
    torch._fused_adamw_(
        *lists, lr=1e-3, weight_decay=a["coeff"], amsgrad=False, maximize=False, **betas
    )


def _momentum(a, param, grad, velocity, *unused):
    flags = {"nesterov": a["use_nesterov"], "maximize": False, "is_first_step": False}
    torch._fused_sgd_(
        [param], [grad], [velocity], weight_decay=0, momentum=a["mu"], lr=1e-3, dampening=0, **flags
    )


# What is timed. Each takes Paddle's attributes, then the kernel's inputs. An elementwise op that
# is not here is PyTorch's function of the same name.
PEERS = {
    **dict.fromkeys(VIEWS, lambda a, x: x.view(-1)),
    "add_raw": lambda a, x, y: x + _aligned(a, x, y),
    "multiply_raw": lambda a, x, y: x * _aligned(a, x, y),
    "add_n": lambda a, parts: sum(parts[1:], parts[0]),
    "scale": _scale,
    "full": lambda a: torch.full(
        a["shape"], a["value"], dtype=getattr(torch, a["dtype"]), device=DEVICE
    ),
    "cast": lambda a, x: x.to(getattr(torch, a["out_dtype"])),
    "sum": lambda a, x: x.sum(a["dims"]),
    "mean": lambda a, x: x.mean(a["dims"]),
    "mean_all": lambda a, x: x.mean(),
    "argmax": lambda a, x: x.argmax(a["axis"]),
    "cumsum": lambda a, x: x.cumsum(a["axis"]),
    "softmax": lambda a, x: x.softmax(a["axis"]),
    "log_softmax": lambda a, x: x.log_softmax(a["axis"]),
    "cross_entropy_with_softmax": _cross_entropy,
    "layer_norm": lambda a, x, *affine: functional.layer_norm(
        x, x.shape[a["begin_norm_axis"] :], *affine, a["epsilon"]
    ),
    "batch_norm": _channels_second(_batch_norm),
    "batch_norm_infer": _channels_second(_batch_norm),
    "dropout": lambda a, x, _: x if a["mode"] == "upscale_in_train" else x * (1 - a["p"]),
    "dropout_grad": lambda a, mask, dout: torch.ops.aten.native_dropout_backward(
        dout, mask.view(torch.bool).view_as(dout), 1 / (1 - a["p"])
    ),
    "transpose": lambda a, x: x.permute(a["axis"]),
    "concat": lambda a, parts: torch.cat(parts, a["axis"]),
    "slice": _slice,
    "triu": lambda a, x: x.triu(a["diagonal"]),
    "embedding": lambda a, ids, weight: functional.embedding(ids, weight),
    "pool2d": _channels_second(_pool),
    "nearest_interp": _channels_second(_resize),
    "depthwise_conv2d": _channels_second(
        lambda a, x, weights: functional.conv2d(
            x, weights, None, a["strides"], _padding(a), a["dilations"], a["groups"]
        )
    ),
    "topk": lambda a, x: x.topk(a["k"], a["axis"]).values,
    "argsort": lambda a, x: x.sort(stable=True, dim=a["axis"]).values,
    "cumprod": lambda a, x: x.cumprod(a["dim"]),
    "take_along_axis": lambda a, x, index: x.gather(a["axis"], index),
    "index_sample": lambda a, x, index: x.gather(1, index),
    "one_hot": lambda a, x: functional.one_hot(x, a["num_classes"]),
    "repeat_interleave": lambda a, x: x.repeat_interleave(a["repeats"], a["axis"]),
    "roll": lambda a, x: x.roll(a["shifts"], a["axis"]),
    "pad": lambda a, x: functional.pad(x, a["paddings"][::-1]),
    "index_add": lambda a, x, index, values: x.index_add(a["axis"], index, values),
    "put_along_axis": lambda a, x, index, values: x.scatter_add(a["axis"], index, values),
    "grid_sample": lambda a, x, grid: functional.grid_sample(
        x, grid, a["mode"], a["padding_mode"], a["align_corners"]
    ),
    "bilinear_interp": _blend,
    "bicubic_interp": _blend,
    "group_norm": lambda a, x, *affine: functional.group_norm(
        x, a["groups"], *affine, a["epsilon"]
    ),
    "instance_norm": lambda a, x, *affine: functional.instance_norm(
        x, None, None, *affine, eps=a["epsilon"]
    ),
    "fused_rms_norm_ext": lambda a, x, scale: functional.rms_norm(
        x, scale.shape, scale, a["epsilon"]
    ),
    "p_norm": lambda a, x: x.norm(a["porder"], a["axis"]),
    "sigmoid_cross_entropy_with_logits": lambda a, x, label, _: (
        functional.binary_cross_entropy_with_logits(x, label, reduction="none")
    ),
    "adamw": _adamw,
    "momentum": _momentum,
}


def _batch_statistics(a, x, mean, variance, *_):
    if not _is_training(a):
        return {}
    channels = x.ndim - 1 if a["data_layout"] == "NHWC" else 1
    spread, centre = torch.var_mean(x, [d for d in range(x.ndim) if d != channels], correction=0)
    return {
        "mean_out": centre.lerp(mean, a["momentum"]),
        "variance_out": spread.lerp(variance, a["momentum"]),
        "saved_mean": centre,
        "saved_variance": (spread + a["epsilon"]).rsqrt(),
    }


def _row_statistics(a, x, *_):
    variance, mean = torch.var_mean(x.flatten(a["begin_norm_axis"]), -1, correction=0)
    return {"mean": mean, "variance": variance}


def _group_statistics(a, x, *_):
    variance, mean = torch.var_mean(x.reshape(len(x), a["groups"], -1), -1, correction=0)
    return {"mean": mean, "variance": variance}


def _plane_statistics(a, x, *_):
    variance, mean = torch.var_mean(x.flatten(2), -1, correction=0)
    return {"saved_mean": mean, "saved_variance": (variance + a["epsilon"]).rsqrt()}


def _adamw_step(a, param, grad, rate, first, second, _, power1, power2, *unused):
    first, second = grad.lerp(first, a["beta1"]), grad.square().lerp(second, a["beta2"])
    step = first / (1 - power1) / ((second / (1 - power2)).sqrt() + a["epsilon"])
    return {
        "param_out": param * (1 - rate * a["coeff"] * a["with_decay"]) - rate * step,
        "moment1_out": first,
        "moment2_out": second,
        "beta1_pow_out": power1 * a["beta1"],
        "beta2_pow_out": power2 * a["beta2"],
    }


def _momentum_step(a, param, grad, velocity, rate, _):
    velocity = velocity * a["mu"] + grad
    return {"param_out": param - rate * velocity, "velocity_out": velocity}


# The outputs that the timed function does not return. These are computed only for the check.
OTHER_OUTPUTS = {
    "batch_norm": _batch_statistics,
    "layer_norm": _row_statistics,
    "cross_entropy_with_softmax": lambda a, logits, _: {"softmax": logits.softmax(-1)},
    "group_norm": _group_statistics,
    "instance_norm": _plane_statistics,
    "fused_rms_norm_ext": lambda a, x, _: {"invvar": (x.square().mean(-1) + a["epsilon"]).rsqrt()},
    "argsort": lambda a, x: {"indices": x.argsort(stable=True)},
    "topk": lambda a, x: {"indices": x.argsort(descending=True, stable=True)[..., : a["k"]]},
    "adamw": _adamw_step,
    "momentum": _momentum_step,
}


def function_of(entry: Entry) -> Callable | None:
    if entry.name in PEERS:
        return PEERS[entry.name]
    same = entry.forward.is_elementwise and same_function(entry, functional, torch)
    return (lambda a, *tensors: same(*tensors)) if same else None


def _hardsigmoid(a, x):
    return (x * a["slope"] + a["offset"]).clamp(0, 1)


def _steps(functions: dict, attrs: dict, *inputs: torch.Tensor) -> list[torch.Tensor]:
    values = list(inputs)
    for step in attrs["steps"]:
        values.append(functions[step.op](step.attrs, *(values[i] for i in step.arguments)))
    return [values[i] for i in attrs["results"]]


class Peer:
    """One call, on the inputs of its forward op."""

    def __init__(self, entries: dict[str, Entry], call: Call, *, is_exact: bool) -> None:
        """PyTorch's own hardsigmoid has one slope, so it is timed, but is not the exact value."""
        self.call, self.entry = call, entries.get(call.op)
        ops = [step.op for step in call.attrs["steps"]] if call.op == FUSED else [call.op]
        self.functions = {op: function_of(entries[op]) for op in ops}
        if is_exact and "hardsigmoid" in ops:
            self.functions["hardsigmoid"] = _hardsigmoid

    @property
    def exists(self) -> bool:
        return all(self.functions.values())

    def forward(self, inputs: dict) -> Callable[[], list]:
        if self.call.op == FUSED:
            return partial(_steps, self.functions, self.call.attrs, *inputs["x"])
        function = self.functions[self.call.op]
        return lambda: each_array(function(self.call.attrs, *inputs.values()))

    def compiled(self, inputs: dict) -> Callable[[], list]:
        """A fused call, by torch.compile."""
        steps = torch.compile(_steps, dynamic=False, fullgraph=True)
        compiled = partial(steps, self.functions, self.call.attrs, *inputs["x"])
        # Every fused call is this one function, which is compiled again for each.
        with torch._dynamo.config.patch(recompile_limit=1000, accumulated_recompile_limit=1000):
            compiled()
        return compiled

    def outputs(self, inputs: dict) -> dict:
        """All the forward op's, by our names."""
        if self.call.op == FUSED:
            return {"out": self.forward(inputs)()}
        others = OTHER_OUTPUTS.get(self.call.op, lambda *_: {})
        found = others(self.call.attrs, *inputs.values())
        if self.call.op not in OPTIMIZERS:
            name = next(each.name for each in self.entry.op.outputs if each.name not in found)
            (found[name],) = self.forward(inputs)()
        return found

    def backward(self, inputs: dict, dout: torch.Tensor) -> Callable[[], list]:
        of = {each.name: each.of for each in self.entry.gradient.outputs}
        leaves = {
            of[name]: mapped(lambda tensor: tensor.detach().requires_grad_(), inputs[of[name]])
            for name in self.call.outputs
        }
        (out,) = self.forward(inputs | leaves)()
        wanted = each_array(*leaves.values())
        return partial(torch.autograd.grad, out, wanted, dout.view_as(out), retain_graph=True)
