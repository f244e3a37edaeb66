"""The committed kernels: their host code repeats no work, and launches no needless stage."""

import re


def test_no_kernel_negates_twice(root):
    for path in (root / "generated").glob("*_kernel.mm"):
        assert not re.search(r"!\(!\w+\)", path.read_text()), path.name


def test_a_choice_between_tensors_needs_no_stage(root):
    assert "plan.Add" not in (root / "generated/conv2d_grad_kernel.mm").read_text()
    assert "selectWith" not in (root / "generated/matmul_grad_kernel.mm").read_text()


def test_gradients_share_values_and_stages(root):
    batch_norm = (root / "generated/batch_norm_grad_kernel.mm").read_text()
    assert batch_norm.count("BesideChannels(") == 1
    matmul = (root / "generated/matmul_grad_kernel.mm").read_text()
    assert (matmul.count("mpsgen::RowSum("), matmul.count("plan.Add")) == (1, 2)
