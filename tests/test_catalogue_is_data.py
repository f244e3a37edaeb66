"""A catalogue can make mpsgen call Paddle's tensor functions, and nothing else."""

import pytest
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from mpsgen.runtime.library import Library
from mpsgen.runtime.tensor_kernels import is_tensor_kernel
from mpsgen.verify import api
from support import ELU, unchanged

READ_FILE = """\
- op: read_file
  kernel: ReadFileKernel
  inputs: [x]
  formula: x
"""


@pytest.mark.parametrize(
    "name",
    [
        *("save", "load", "seed", "set_flags", "enable_static", "set_printoptions", "summary"),
        *("jit.save", "hub.load", "static.Print", "distributed.all_reduce", "vision.ops.read_file"),
        *("_C_ops.read_file", "_C_ops.print", "_C_ops.check_numerics", "_C_ops.all_reduce"),
        *("_C_ops.run_program", "_C_ops._run_custom_op", "_legacy_C_ops.run_program"),
        # What a module of tensor functions has imported, or keeps to itself.
        *("signal.check_variable_and_dtype", "fft.paddle.save", "fft._check_fft_n"),
        "monkey_patch_generated_methods_for_tensor",
    ],
)
def test_a_function_that_does_more_than_compute_is_not_found(paddle, name):
    function = paddle
    for step in name.split("."):
        function = getattr(function, step)
    assert callable(function) and api.lookup(f"paddle.{name}") is None


def test_tensor_functions_are_found(paddle):
    homes = (paddle.nn.functional, paddle.linalg, paddle.fft, paddle.signal)
    paths = [f"{home.__name__}.{name}" for home in homes for name in home.__all__]
    paths += [f"paddle.{name}" for name in paddle.tensor.tensor_method_func if name in vars(paddle)]
    paths += ["paddle.vision.ops.roi_align", "paddle._C_ops.adam_"]
    assert [path for path in paths if not api.lookup(path)] == []


def test_every_built_in_entry_is_accepted():
    for entry in load():
        assert bool(api.resolve(entry.op)) == bool(entry.op.api)
        assert entry.op.is_fused or all(is_tensor_kernel(each.name) for each in entry.kernels)


def test_verify_refuses_to_call_save(cli, write, tmp_path):
    write(ELU.replace("nn.functional.elu", "save"))
    with unchanged(tmp_path):
        output = cli("verify", "--defs", "ops.yaml", status=2)
        assert "ops.yaml:4:8" in output and "computes tensors" in output


def test_a_kernel_that_touches_files_is_not_called_directly_either(write):
    [entry] = load(write(READ_FILE))
    with pytest.raises(MpsgenError, match=r"ops.yaml:1:7.*just compute tensors"):
        api.resolve(entry.op)
    library = Library(build_entries(load(None, ["relu"]), "graph"))
    with pytest.raises(MpsgenError, match="just compute tensors, and not save"):
        library.call("save", "float32", [], [], [], ours=False)


def test_new_starts_an_entry_only_for_a_kernel_that_verify_would_call(cli):
    assert "just compute tensors" in cli("new", "read_file", "--dry-run", status=2)
    assert "PNormKernel" in cli("new", "p_norm", "--dry-run")
