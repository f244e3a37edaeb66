"""`install` follows the checkout's headers. Here those are the wheel's, with edits."""

import json
import re
import shutil

import pytest
from mpsgen.build import toolchain
from mpsgen.build.declarations import declared_in
from mpsgen.entries.compile import load
from mpsgen.fork.record import RECORD
from mpsgen.fork.signatures import Signatures
from support import KERNELS, hand_written, installed, tree

HEADERS = "paddle/phi/kernels"


@pytest.fixture
def checkout(fork):
    wheel = toolchain.paddle_folder() / "include" / HEADERS
    (fork / HEADERS / "legacy").mkdir()
    for header in (*wheel.glob("*.h"), *wheel.glob("legacy/*.h")):
        shutil.copy(header, fork / HEADERS / header.relative_to(wheel))
    return fork


@pytest.fixture
def three_ops(root, write):
    """Options for a small catalogue that is installed whole."""
    wanted = r"(?ms)^- op: (?:elu|celu|relu6)\n.*?(?=^- op:|\Z)"
    texts = (path.read_text() for path in sorted((root / "op_defs").glob("*.yaml")))
    entries = [entry for text in texts for entry in re.findall(wanted, text)]
    return "--defs", write("".join(entries), "three.yaml")


def edit(checkout, header, pattern, replacement):
    path = checkout / HEADERS / header
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count
    path.write_text(text)


def give_elu_another_attribute(checkout):
    edit(
        checkout, "activation_kernel.h", r"ONE_ATTRS\(Elu, alpha\)", r"TWO_ATTRS(Elu, alpha, scale)"
    )


def test_macros_comments_and_other_spellings_are_read():
    header = """
        #define HEAD(name) template <typename T, typename Context> void name ## Kernel
        #define DECLARE(name, type) \\\r
          HEAD(name)(const Context &ctx, const phi::DenseTensor &x UNUSED, type k, DenseTensor *y);
        // DECLARE(Old, int)
        DECLARE(Top,
                const int32_t)
        #undef DECLARE
        PADDLE_API void FillKernel(const Context&, const optional<DenseTensor>&, /* a, b */ double);
    """
    assert {each.function: each.types for each in declared_in(header)} == {
        "TopKernel": ["const DenseTensor&", "int", "DenseTensor*"],
        "FillKernel": ["const paddle::optional<DenseTensor>&", "double"],
    }


def test_the_whole_catalogue_fits_the_wheel_and_most_fits_a_newer_paddle(checkout):
    entries = [entry for entry in load() if not entry.op.is_fused]
    assert Signatures(checkout).fit(entries, are_named=True).lines == []

    edit(checkout, "layer_norm_kernel.h", "float epsilon", "double epsilon")
    edit(checkout, "adamw_kernel.h", "float ", "double ")
    paddings = r"(?s)MaxPool2dWithIndexKernel.*?& paddings,"
    edit(checkout, "pool_kernel.h", paddings, r"\g<0> const std::vector<int>& dilations,")
    fit = Signatures(checkout).fit(entries, are_named=False)
    assert fit.left_out == [f"max_pool2d_with_index{end}_kernel.mm" for end in ("", "_grad")]
    assert len(fit.entries) == len(entries) - 1
    assert sorted(fit.lines[:-1]) == [
        "widened   adamw: coeff from float to double",
        "widened   adamw: lr_ratio from float to double",
        "widened   layer_norm: epsilon from float to double",
    ]


def test_widened_kernels_are_verified_as_they_were_installed(install, cli, checkout, monkeypatch):
    edit(checkout, "activation_kernel.h", "float attr,", "double attr,")
    edit(checkout, "flip_kernel.h", "<int>", "<int64_t>")
    edit(checkout, "log_softmax_kernel.h", "int axis", "int64_t axis")
    ops = ("elu", "flip", "log_softmax", "--dtype", "float32")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        patch.setattr(toolchain, "compiler", None)
        install(*ops)
    assert "double alpha" in (checkout / KERNELS / "elu_kernel.mm").read_text()
    assert "float alpha" in (checkout / KERNELS / "elu_grad_kernel.mm").read_text()
    assert "int64_t axis" in (checkout / KERNELS / "log_softmax_kernel.mm").read_text()
    assert "3 passed" in cli("verify", *ops, "--kernels", checkout)


def test_a_named_op_that_differs_is_an_error_with_both_signatures(install, checkout):
    give_elu_another_attribute(checkout)
    before = tree(checkout)
    output = install("elu", "celu", "--force", status=2)
    assert "the checkout: EluKernel(const DenseTensor& x, float alpha, float scale, Dense" in output
    assert "mpsgen:       EluKernel(const DenseTensor& x, float alpha, DenseTensor* out)" in output
    assert tree(checkout) == before


@pytest.mark.parametrize(
    ("op", "header", "pattern", "replacement"),
    [
        ("softplus", "activation_kernel.h", "double attr1", "float attr1"),
        ("hardsigmoid", "activation_kernel.h", "slope, offset", "offset, slope"),
        ("tanh", "activation_grad_kernel.h", r"DEPOUT\(Tanh\)", "DEPX(Tanh)"),
        ("elu", "activation_kernel.h", r"\(Elu,", "(Renamed,"),
    ],
    ids=["narrower", "reordered", "x for out", "gone"],
)
def test_other_differences_are_seen(install, checkout, op, header, pattern, replacement):
    edit(checkout, header, pattern, replacement)
    assert "do not fit the checkout" in install(op, status=2)


def test_a_header_may_move_but_not_vanish(install, checkout):
    (checkout / "paddle/phi/core").mkdir()
    (checkout / "paddle/phi/core/dense_tensor.h").touch()
    moved = (checkout / HEADERS / "trunc_kernel.h").rename(checkout / HEADERS / "moved.h")
    install("trunc")
    assert 'kernels/moved.h"' in (checkout / KERNELS / "trunc_kernel.mm").read_text()
    moved.unlink()
    assert "the checkout has no trunc_kernel.h" in install("trunc", status=2)


def test_an_op_is_installed_without_a_gradient_that_differs(install, checkout, three_ops):
    edit(checkout, "activation_grad_kernel.h", r"DEPX\(Celu, alpha\)", "DEPOUT(Celu, alpha)")
    assert "--no-grad" in install("celu", status=2)
    install("celu", "--no-grad")
    output = install(*three_ops, "--force")
    assert "left out  celu_grad: its signature differs" in output
    assert installed(checkout) == ["celu", "elu", "elu_grad", "relu6", "relu6_grad"]


def test_a_kernel_that_no_longer_fits_gives_way_to_the_forks_own(install, checkout, three_ops):
    own = hand_written(checkout, "activations.mm", "elu")
    install(*three_ops, "--force")
    give_elu_another_attribute(checkout)

    output = install(*three_ops, "celu")
    assert re.findall(r"warning: \S+/(\S+), from an earlier install", output) == ["elu_kernel.mm"]
    output = install(*three_ops)
    assert "left out  elu and elu_grad:" in output and "warning" not in output
    assert installed(checkout) == ["celu", "celu_grad", "relu6", "relu6_grad"]
    assert own.exists()
    [test] = checkout.glob("test/*.py")
    assert '"celu"' in test.read_text() and '"elu"' not in test.read_text()


def test_an_old_record_loses_a_kernel_that_no_longer_fits(install, checkout, three_ops):
    install(*three_ops)
    record = json.loads((checkout / RECORD).read_text())
    for file in record["files"].values():
        file.pop("catalogue", None)
    (checkout / RECORD).write_text(json.dumps(record))
    give_elu_another_attribute(checkout)
    assert f"removed   {KERNELS}/elu_kernel.mm" in install(*three_ops)


def test_another_catalogues_kernel_that_fits_stays(install, checkout, three_ops, write):
    give_elu_another_attribute(checkout)
    newer = """
        - op: elu
          kernel: EluKernel
          header: activation_kernel.h
          inputs: [x]
          attrs: {alpha: {type: float, default: 1}, scale: {type: float, default: 1}}
          formula: x if x > 0 else alpha * expm1(scale * x)
    """
    install("--defs", write(newer))
    assert "left out  elu and elu_grad:" in install(*three_ops)
    assert "float scale" in (checkout / KERNELS / "elu_kernel.mm").read_text()
