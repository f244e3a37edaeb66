"""The small mechanisms by which mpsgen reaches into Paddle, and reads what happened."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from mpsgen.cli import main
from mpsgen.emit.banner import is_short, lowering_of
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.runtime.direct import KernelDeclined, KernelError
from mpsgen.runtime.patching import replaced
from mpsgen.verify.tensor.refusals import may_decline


def test_replaced_attributes_come_back_after_an_error():
    class Base:
        inherited = 1

    class Owner(Base):
        own = staticmethod(len)

    with pytest.raises(KeyError), replaced(Owner, inherited=2, own=3):
        assert (Owner.inherited, Owner.own, Base.inherited) == (2, 3, 1)
        raise KeyError
    assert "inherited" not in vars(Owner) and isinstance(vars(Owner)["own"], staticmethod)


def test_a_kernel_file_declares_its_form(lowering):
    # The long name makes the formatter wrap the comment that follows the declaration.
    entries = load(None, ["floor_divide"])
    [text] = kernel_files(entries, lowering).values()
    assert lowering_of(text) == lowering and not is_short(text)
    assert lowering_of("// By hand.\nmpsgen::RunShader(launch);\n") is None


def test_the_counter_sees_paddles_kernels_and_can_pause(paddle, call_counter):
    x = paddle.ones([2])
    before = call_counter.calls()
    x.exp()
    with call_counter.paused():
        x.sin()
    assert call_counter.calls() - before == {"exp": 1}


@pytest.mark.linux
def test_a_hand_written_kernel_that_needs_a_missing_symbol_is_a_gap(cli, root, write):
    text = (root / "tests/data/hand-written/unknown.mm").read_text().replace("not_an_op", "abs")
    start, end = text.index("  by_hand::Run"), text.index("}\n\n}  // namespace")
    text = f"{text[:start]}  OnlyInTheFork();\n{text[end:]}"
    includes = '#include "paddle/phi/core/kernel_registry.h"\nextern "C" void OnlyInTheFork();'
    write(text.replace('#include "paddle/phi/kernels/mps/by_hand.h"', includes), "a/abs_kernel.mm")
    CliRunner().invoke(main, ["verify", "--kernels", "a", "--json", "a.json"])
    [result] = json.loads(Path("a.json").read_text())["ops"]
    assert result["status"] == "skip" and "OnlyInTheFork" in result["gaps"][0]


@pytest.mark.parametrize(
    ("op", "dtype", "macos", "error", "is_allowed"),
    [
        ("sum", "int64", 13.0, KernelDeclined(), True),
        ("sum", "bfloat16", 13.3, KernelDeclined(), True),
        ("cumsum", "float32", 12.0, NotImplementedError(), True),
        ("sum", "int64", 13.3, KernelDeclined(), False),
        ("sum", "float32", 12.0, KernelDeclined(), False),
        ("sum", "int64", 13.0, KernelError("it needs macOS 13.3 or later"), False),
    ],
)
def test_a_kernel_may_decline_only_on_a_system_that_is_too_old(op, dtype, macos, error, is_allowed):
    runner = SimpleNamespace(lowering="graph", macos=lambda: macos)
    case = SimpleNamespace(dtype=dtype, arrays=[], attrs={}, emulating={})
    assert may_decline(runner, load(None, [op])[0].forward, case, error) == is_allowed
