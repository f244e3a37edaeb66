"""The small mechanisms by which mpsgen reaches into Paddle, and reads what happened."""

import pytest
from mpsgen.emit.banner import is_short, lowering_of
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.runtime.patching import replaced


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
