"""Installing into a checkout that has an earlier install, and that git may have changed since."""

import re

from support import CELU, ELU, GRAD, KERNELS, TEST, append, hand_written, installed, tree, unpack

BY_HAND = "PD_REGISTER_KERNEL(elu, MPS, ALL_LAYOUT, phi::K, float) {}\n"


def ops_in_the_test(fork):
    return sorted(re.findall(r'Op\("(\w+)"', (fork / TEST).read_text()))


def test_a_removed_entry_or_gradient_goes_and_what_it_displaced_comes_back(install, fork, write):
    hand_written(fork, "activations.mm", "elu")
    before = tree(fork)
    install("--defs", write(ELU + GRAD + CELU), "--force")
    install("--defs", write(ELU + CELU))
    assert installed(fork) == ["celu", "elu"]
    assert f"restored  {KERNELS}/activations.mm" in install("--defs", write(CELU))
    assert installed(fork) == ops_in_the_test(fork) == ["celu"]
    install("--undo")
    assert tree(fork) == before


def test_a_gradient_that_is_an_entry_of_its_own_stays_when_its_op_is_installed(install, fork):
    for op in ("dropout_grad", "dropout"):
        install(op)
    assert installed(fork) == ["dropout", "dropout_grad"]


def test_an_outdated_kernel_that_the_user_edited_stays(install, fork, write):
    install("--defs", write(ELU + CELU))
    append(fork / KERNELS / "elu_kernel.mm", "// mine\n")
    assert "you edited it" in install("--defs", write(CELU))
    assert installed(fork) == ["celu", "elu"]


def test_two_catalogues_live_side_by_side(install, fork, write):
    for text, name in ((ELU, "a/ops.yaml"), (CELU, "b/ops.yaml")) * 2:
        install("--defs", write(text, name))
    assert installed(fork) == ops_in_the_test(fork) == ["celu", "elu"]


def test_the_cases_of_mpsgen_0_1_stay_in_the_test(install, fork, process, write):
    unpack("0.1", fork)
    earlier = ops_in_the_test(fork)
    install("--defs", write(CELU))
    assert ops_in_the_test(fork) == sorted([*earlier, "celu"])
    assert "gradients=[0, 1]" in " ".join((fork / TEST).read_text().split())
    assert "skipped=6" in process(fork / TEST).stderr


def test_crlf_from_git_is_no_edit(install, fork):
    before = tree(fork)
    install("elu")
    for name, data in tree(fork).items():
        if data and name not in before:
            (fork / name).write_bytes(data[0].replace(b"\n", b"\r\n"))
    assert "nothing to change" in install("elu")
    install("elu", "--lowering", "shader")
    install("--undo")
    assert tree(fork) == before


def test_undo_restores_the_newer_original(install, fork):
    path = fork / KERNELS / "elu_kernel.mm"
    for version in ("older", "newer"):
        path.write_text(f"// {version}\n{BY_HAND}")
        install("elu", "--force")
    install("--undo")
    assert path.read_text().startswith("// newer") and not list(fork.rglob("*.mpsgen-*"))


def test_an_op_leaves_another_ops_gradient_that_has_its_name(install, fork):
    install("set_value_with_tensor")
    install("set_value")
    both = {"set_value", "set_value_with_tensor", "set_value_grad", "set_value_with_scalar_grad"}
    assert both <= set(installed(fork))
    install("set_value", "--no-grad")
    assert both - set(installed(fork)) == {"set_value_with_scalar_grad"}
