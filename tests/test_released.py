"""What users made with a release still works: catalogues, kernel files and install records."""

import re
import shutil

import pytest
from mpsgen.build.registrations import registered_in
from mpsgen.emit import support
from mpsgen.emit.banner import lowering_of
from mpsgen.emit.kernel import kernel_files
from mpsgen.emit.support import INCLUDE, headers_for, included_by
from mpsgen.emit.upgrade import old_folder_of, plan_upgrade, reader_of
from mpsgen.entries.compile import load
from mpsgen.lowerings import LOWERINGS
from mpsgen.verify.session import Request, verify_together
from support import CELU, DATA, ELU, GRAD, KERNELS, append, tree, unchanged, unpack

RELEASE = DATA / "release-0.1"
OPTIONAL = re.compile(rf"__has_include\({support.QUOTED_PATH.pattern}")
# These differ from Paddle at some attributes and do not declare it, so `verify` must say so.
WRONG = {"leaky_relu", "mish", "logit", "softshrink"}
# These lack the CPU's floor, or have a gradient that is NaN where the CPU's is finite.
WRONG |= {"softmax", "log_softmax", "gelu"}


def test_the_catalogue_generates_and_verifies():
    """An entry whose kernels are today's, byte for byte, is verified with the whole catalogue."""
    defs = RELEASE / "catalogue"
    entries = load(defs)
    assert len(entries) == 99
    different = set()
    for lowering in LOWERINGS:
        then, now = kernel_files(entries, lowering), kernel_files(load(), lowering)
        different |= {name for name in then if then[name] != now[name]}
    changed = [
        entry
        for entry in entries
        if any(each.file_name in different for each in entry.kernels)
        or not entry.forward.is_elementwise
    ]
    requests = [Request(defs=defs, lowering=each, timeout=600) for each in LOWERINGS]
    for report in verify_together(changed, requests):
        assert {result.op for result in report.results if result.failures} == WRONG


@pytest.fixture
def own_defs(root, tmp_path):
    """Options for another catalogue than the built-in one, whose kernels then keep old headers."""
    return "--defs", shutil.copytree(root / "op_defs", tmp_path / "own")


def kernel_texts(folder):
    return {path.name: path.read_text() for path in folder.glob("*.mm")}


def assert_complete(folder):
    """All that is included is in the folder itself, so `verify` compiles the files as they are."""
    texts = kernel_texts(folder)
    headers = headers_for(texts.values(), reader_of(folder))
    included = {name for text in (*texts.values(), *headers.values()) for name in included_by(text)}
    optional = {name for text in headers.values() for name in OPTIONAL.findall(text)}
    assert included - optional <= headers.keys()
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*.h")} == headers.keys()
    assert not plan_upgrade([], texts, reader_of(folder)).redirected


def without_includes(text):
    return INCLUDE.sub("", text)


def registered(folder):
    """The dtypes of each generated kernel, by file name."""
    found = registered_in(folder).items()
    return {path.name: kernels for path, kernels in found if included_by(path.read_text())}


def with_old_headers(folder):
    texts = kernel_texts(folder)
    return {name.removesuffix("_kernel.mm") for name in texts if old_folder_of(texts[name])}


def test_kernels_from_0_1_are_generated_again_and_the_upgrade_can_be_undone(install, cli, fork):
    before = tree(fork)
    unpack("0.1", fork)
    older = registered(fork / KERNELS)
    output = install("sum")
    assert f"removed   {KERNELS}/mpsgen/call.h" in output
    assert output.count("generated again") == len(older) == 9
    assert older.items() < registered(fork / KERNELS).items()
    assert not with_old_headers(fork / KERNELS)
    assert_complete(fork / KERNELS)
    assert "nothing to change" in install("sum")
    texts = kernel_texts(fork / KERNELS)
    shaders = {name for name in older if lowering_of(texts[name]) == "shader"}
    assert shaders == {name for name in older if name.startswith(("log_softmax", "fmax"))}
    for ops in (["softmax", "floor_divide", "elu"], ["log_softmax", "fmax"]):
        assert f"{len(ops)} passed" in cli("verify", *ops, "--kernels", fork)
    install("--undo")
    assert tree(fork) == before


def test_kernels_from_0_1_that_the_catalogue_lacks_run_beside_new_ones(install, cli, fork, write):
    before = tree(fork)
    unpack("0.1", fork)
    older = kernel_texts(fork / KERNELS)
    assert "9 kernel files keep" in install("--defs", write(CELU))
    now = kernel_texts(fork / KERNELS)
    assert all(without_includes(now[name]) == without_includes(older[name]) for name in older)
    assert_complete(fork / KERNELS)
    # Their headers have the faults of 0.1, with buffers that are tiny or that overlap. This case
    # has neither. `floor_divide` is a graph, and `fmax` a shader.
    options = ("--defs", RELEASE / "catalogue", "--dtype", "float32", "--case", "values")
    assert "2 passed" in cli("verify", "floor_divide", "fmax", "--kernels", fork, *options)
    # A later install, from a catalogue that has them, still brings them up to date.
    assert install("relu").count("generated again") == 9
    assert not list((fork / KERNELS).glob("mpsgen/old_*"))
    install("--undo")
    assert tree(fork) == before


@pytest.mark.parametrize(
    ("edited", "kept"),
    [
        # The record says that `celu` is from another catalogue.
        (None, {"celu"}),
        ("mean_grad_kernel.mm", {"celu", "mean", "mean_grad"}),
        ("mpsgen/shader_run.h", {"celu", "relu6", "relu6_grad"}),
    ],
)
def test_an_edited_kernel_or_another_catalogues_is_not_generated_again(install, fork, edited, kept):
    unpack("0.2", fork)
    older = registered(fork / KERNELS)
    if edited:
        append(fork / KERNELS / edited, "// mine\n")
    install("relu")
    assert with_old_headers(fork / KERNELS) == kept
    assert older.items() < registered(fork / KERNELS).items()


@pytest.mark.parametrize(
    "elu",
    [ELU, ELU + GRAD + "  dtypes: [float32]\n", ELU.replace("expm1", "expn1") + GRAD],
    ids=["no gradient", "fewer dtypes", "a mistake"],
)
def test_an_entry_that_gives_less_than_is_installed_is_not_generated_again(
    install, fork, write, elu
):
    unpack("0.1", fork)
    install("celu", "--defs", write(elu + CELU))
    assert {"elu", "elu_grad"} < with_old_headers(fork / KERNELS)


def test_kernels_from_0_2_link_with_new_ones_that_use_the_same_names(install, cli, fork, own_defs):
    before = tree(fork)
    unpack("0.2", fork)
    install(*own_defs, "sum", "relu", "--dtype", "float32")
    assert len(with_old_headers(fork / KERNELS)) == 5
    assert_complete(fork / KERNELS)
    assert "nothing to change" in install(*own_defs, "sum", "relu", "--dtype", "float32")
    # All five go into one library.
    ops = ("mean", "relu6", "celu", "sum", "relu")
    assert "5 passed" in cli("verify", *ops, "--kernels", fork, "--dtype", "float32")
    # The old headers go with the last kernel that needs them.
    install("mean", "relu6")
    assert_complete(fork / KERNELS)
    install("celu")
    assert not list((fork / KERNELS).glob("mpsgen/old_*"))
    install("--undo")
    assert tree(fork) == before


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_a_releases_install_can_be_undone(install, fork, release):
    before = tree(fork)
    unpack(release, fork)
    install("--undo")
    assert tree(fork) == before


def test_each_later_change_to_the_headers_is_an_upgrade_too(
    install, fork, own_defs, monkeypatch, tmp_path
):
    before = tree(fork)
    unpack("0.2", fork)
    install("relu")
    later = shutil.copytree(support._FOLDER, tmp_path / "later")
    header = later / "mpsgen/runtime/device.h"
    append(header, "// A later version.\n")
    monkeypatch.setattr(support, "_FOLDER", later)
    install("elu", *own_defs)
    assert len(list((fork / KERNELS).glob("mpsgen/old_*"))) == 2
    assert_complete(fork / KERNELS)
    install("--undo")
    assert tree(fork) == before


def test_an_upgrade_keeps_a_users_edit_and_asks_before_it_changes_a_users_file(install, fork):
    unpack("0.2", fork)
    edited, own = fork / KERNELS / "mean_kernel.mm", fork / KERNELS / "own.mm"
    append(edited, "// mine\n")
    original = f'#include "{KERNELS}/mpsgen_support.h"\n'
    own.write_text(original)
    assert "own.mm" in install("relu", status=2)
    install("relu", "--force")
    assert_complete(fork / KERNELS)
    assert "you edited it" in install("--undo")
    assert edited.read_text().endswith("// mine\n") and own.read_text() == original


def test_generate_upgrades_a_folder_and_leaves_an_edited_header(cli, tmp_path):
    unpack("0.2", tmp_path)
    out = (tmp_path / KERNELS).rename(tmp_path / "out")
    edited = out / "mpsgen/call.h"
    append(edited, "// mine\n")
    options = ("--dtype", "float32", "--out", out)
    cli("generate", "relu", *options)
    cli("generate", "relu", *options, "--check")
    assert edited.read_text().endswith("// mine\n")
    edited.unlink()
    assert_complete(out)
    assert "2 passed" in cli("verify", "celu", "relu", "--kernels", out)
    cli("generate", "mean", "relu6", "celu", *options)
    assert not list(out.glob("mpsgen/old_*"))


def test_generate_leaves_the_upgrade_of_a_checkout_to_install(cli, fork):
    unpack("0.2", fork)
    with unchanged(fork):
        assert "mpsgen install" in cli("generate", "relu", "--out", fork / KERNELS, status=2)


def test_verify_takes_old_headers_that_were_not_upgraded_and_names_missing_ones(cli, fork):
    unpack("0.2", fork)
    assert "1 passed" in cli("verify", "relu6", "--kernels", fork, "--lowering", "shader")
    (fork / KERNELS / "mpsgen_support.h").unlink()
    assert "install its op again" in cli("verify", "relu6", "--kernels", fork, status=2)


def test_every_header_has_its_code_in_the_namespace_that_an_upgrade_renames():
    for path in support._FOLDER.rglob("*.h"):
        start, _, rest = path.read_text().partition(support.NAMESPACE_START)
        end = rest.rpartition(support.NAMESPACE_END)[2]
        outside = [line for line in (start + end).splitlines() if line[:1] not in ("", "/", "#")]
        assert not outside, path


def test_verify_passes_todays_headers_after_a_harmless_edit(cli, tmp_path):
    """They are built as old ones are. The mutation benchmark relies on this."""
    cli("generate", "sum", "--dtype", "float32", "--no-grad", "--out", "a")
    header = tmp_path / "a/mpsgen/runtime/device.h"
    header.write_text("// Edited.\n" + header.read_text())
    assert plan_upgrade([], kernel_texts(tmp_path / "a"), reader_of(tmp_path / "a")).redirected
    assert "1 passed" in cli("verify", "--kernels", "a")
