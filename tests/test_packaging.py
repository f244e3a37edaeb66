"""Installed away from the checkout, which must then not be needed."""

import os
import shutil
import subprocess

from support import copy_of_checkout


def test_from_a_wheel_and_from_a_git_url(process, root, tmp_path):
    source = copy_of_checkout(root, tmp_path / "source")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], check=True)
    process("-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", source)
    [wheel] = tmp_path.glob("dist/*.whl")

    target = tmp_path / "site packages"
    environment = os.environ | {"PYTHONPATH": str(target)}
    for origin in (f"git+{source.as_uri()}", wheel):
        process("-m", "pip", "install", "--no-deps", "--target", target, origin)
        shutil.rmtree(source, ignore_errors=True)
        where = process("-c", "import mpsgen.paths as p; print(p.CATALOGUE)", env=environment)
        assert where.stdout.startswith(str(target))
        mpsgen = target / "bin/mpsgen"
        process(mpsgen, "generate", env=environment)
        for path in (root / "generated").glob("*.mm"):
            assert (tmp_path / "generated" / path.name).read_text() == path.read_text()
        assert "1 passed" in process(mpsgen, "verify", "trunc", env=environment).stdout
        shutil.rmtree(target)
        shutil.rmtree(tmp_path / "generated")
