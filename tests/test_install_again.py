"""Installing into a checkout that has an earlier install, and that git has had its way with."""

import re
import tarfile
from pathlib import Path

from support import CELU, ELU, GRAD, tree

KERNELS = "paddle/phi/kernels/mps"
TEST = "test/test_mps_math_activation_kernels.py"
BY_HAND = "PD_REGISTER_KERNEL(elu, MPS, ALL_LAYOUT, phi::K, float) {}\n"


def kernels(fork):
    return sorted(
        path.name.removesuffix("_kernel.mm") for path in (fork / KERNELS).glob("*_kernel.mm")
    )


def ops_in_the_test(fork):
    return sorted(re.findall(r'Op\("(\w+)"', (fork / TEST).read_text()))


def test_a_removed_entry_or_gradient_goes_and_what_it_displaced_comes_back(cli, fork, write):
    (fork / KERNELS / "activations.mm").write_text(BY_HAND)
    before = tree(fork)
    cli("install", fork, "--defs", write(ELU + GRAD + CELU), "--force")
    cli("install", fork, "--defs", write(ELU + CELU))
    assert kernels(fork) == ["celu", "elu"]
    assert f"restored  {KERNELS}/activations.mm" in cli("install", fork, "--defs", write(CELU))
    assert kernels(fork) == ops_in_the_test(fork) == ["celu"]
    cli("install", fork, "--undo")
    assert tree(fork) == before


def test_a_gradient_that_is_an_entry_of_its_own_stays_when_its_op_is_installed(cli, fork):
    for op in ("dropout_grad", "dropout"):
        cli("install", fork, op)
    assert kernels(fork) == ["dropout", "dropout_grad"]


def test_an_outdated_kernel_that_the_user_edited_stays(cli, fork, write):
    cli("install", fork, "--defs", write(ELU + CELU))
    path = fork / KERNELS / "elu_kernel.mm"
    path.write_text(path.read_text() + "// mine\n")
    assert "you edited it" in cli("install", fork, "--defs", write(CELU))
    assert kernels(fork) == ["celu", "elu"]


def test_two_catalogues_live_side_by_side(cli, fork, write):
    for text, name in ((ELU, "a/ops.yaml"), (CELU, "b/ops.yaml")) * 2:
        cli("install", fork, "--defs", write(text, name))
    assert kernels(fork) == ops_in_the_test(fork) == ["celu", "elu"]


def test_the_cases_of_mpsgen_0_1_stay_in_the_test(cli, fork, process, write):
    with tarfile.open(Path(__file__).parent / "data/release-0.1/installed.tar.gz") as archive:
        archive.extractall(fork, filter="data")
    earlier = ops_in_the_test(fork)
    cli("install", fork, "--defs", write(CELU))
    assert ops_in_the_test(fork) == sorted([*earlier, "celu"])
    assert "gradients=[0, 1]" in " ".join((fork / TEST).read_text().split())
    assert "skipped=6" in process(fork / TEST).stderr


def test_crlf_from_git_is_no_edit(cli, fork):
    before = tree(fork)
    cli("install", fork, "elu")
    for name, data in tree(fork).items():
        if data and name not in before:
            (fork / name).write_bytes(data[0].replace(b"\n", b"\r\n"))
    assert "nothing to change" in cli("install", fork, "elu")
    cli("install", fork, "elu", "--lowering", "shader")
    cli("install", fork, "--undo")
    assert tree(fork) == before


def test_undo_restores_the_newer_original(cli, fork):
    path = fork / KERNELS / "elu_kernel.mm"
    for version in ("older", "newer"):
        path.write_text(f"// {version}\n{BY_HAND}")
        cli("install", fork, "elu", "--force")
    cli("install", fork, "--undo")
    assert path.read_text().startswith("// newer") and not list(fork.rglob("*.mpsgen-*"))
