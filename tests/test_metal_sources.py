"""Hand-written Metal is in .metal files, and an edit there is never silently left out."""

import shutil

import pytest
from mpsgen import paths
from mpsgen.emit import metal_sources
from mpsgen.errors import MpsgenError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    copy = shutil.copytree(metal_sources.SUPPORT_FOLDER, tmp_path / "support")
    monkeypatch.setattr(metal_sources, "SUPPORT_FOLDER", copy)
    return copy


def test_only_generated_headers_hold_metal_source():
    headers = [*metal_sources.SUPPORT_FOLDER.rglob("*.h"), *paths.NATIVE.rglob("*.h")]
    with_metal = {path for path in headers if 'R"METAL(' in path.read_text()}
    assert with_metal == set(metal_sources.embedded_headers())


@pytest.mark.parametrize("name", ["reduce/scan.metal", "view/new_shader.metal"])
def test_an_edited_or_new_file_is_stale_until_it_is_embedded(folder, name):
    metal_sources.require_current()
    with (folder / name).open("a") as file:
        file.write("// An edit.\n")
    with pytest.raises(MpsgenError, match=r"(?s)embedded_metal\.h is stale.*mpsgen generate"):
        metal_sources.require_current()
    for header, text in metal_sources.embedded_headers(folder).items():
        header.write_text(text)
    metal_sources.require_current()
    assert "// An edit." in (folder / name).with_name(metal_sources.HEADER).read_text()


def test_nothing_is_built_or_installed_from_a_stale_header(cli, fork, folder):
    (folder / "shader/elementwise.metal").write_text("// An edit.\n")
    for command in (("verify", "elu"), ("install", fork, "elu")):
        assert "is stale" in cli(*command, "--lowering", "shader", status=2)


def test_each_mutant_of_the_support_code_finds_its_text(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    import mutants

    kernels = paths.PADDLE_PATCH / paths.KERNEL_FOLDER
    lost = [str(m) for m in mutants.PLUMBING if m.old not in (kernels / m.file).read_text()]
    assert not lost
