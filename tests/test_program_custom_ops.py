"""A user's custom op in a whole program. Paddle cannot unload one, so each has its own process."""

import subprocess

import pytest
from mpsgen.build import toolchain

SCRIPT = """
    import sys
    import mpsgen, paddle
    from paddle._C_ops import _run_custom_op

    paddle.base.core.load_op_meta_info_and_register_op(sys.argv[1])

    def reverses(x):
        return _run_custom_op("own_reverse", x * x + x)[0] * x

    def clears(x):
        y = x * x + x
        return _run_custom_op("own_clear", x)[0] + y

    function = paddle.jit.to_static(globals()[sys.argv[2]], full_graph=True, backend=None)
    x = paddle.to_tensor([1.0, 2.0, 3.0])
    with mpsgen.activate(["add", "multiply"]) as active:
        print(function(x).tolist(), active.waits)
"""


@pytest.mark.linux
@pytest.mark.parametrize(
    ("function", "options", "expected"),
    [("reverses", [], "[12.0, 12.0, 6.0] 2"), ("clears", ["-DIN_PLACE"], "[2.0, 6.0, 12.0] 3")],
)
def test_a_custom_op_sees_finished_memory(
    process, root, write, tmp_path, function, options, expected
):
    paddle, library = toolchain.paddle_folder(), tmp_path / "ops.so"
    command = [toolchain.compiler(), "-std=c++17", "-shared", "-fPIC", "-w", *options]
    command += ["-isystem", paddle / "include", root / "tests/native/custom_ops.cc", "-o", library]
    subprocess.run([*command, f"-L{paddle / 'libs'}", "-lphi_core", "-lcommon"], check=True)
    done = process(write(SCRIPT, "script.py"), library, function)
    assert done.stdout.splitlines()[-1] == expected
