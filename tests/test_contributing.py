"""Follows CONTRIBUTING.md in a copy of the checkout."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from support import copy_of_checkout, fused


@pytest.fixture(scope="module")
def checkout(root, tmp_path_factory):
    """The tests change different parts of it, and share its build."""
    return copy_of_checkout(root, tmp_path_factory.mktemp("work") / "checkout")


def run_in(checkout, command):
    environment = os.environ | {"PYTHONPATH": str(checkout / "codegen")}
    words = [sys.executable, "-m", *shlex.split(command)]
    return subprocess.run(words, cwd=checkout, env=environment, capture_output=True, text=True)


def test_the_walk_through_works_as_written(root, checkout, fork):
    fork = fork.rename(checkout.parent / "Paddle")
    entry, commands = None, []
    guide = (root / "CONTRIBUTING.md").read_text()
    for kind, block in re.findall(r"(?s)```(console|yaml)\n(.*?)```", guide):
        if kind == "yaml":
            entry.write_text(re.sub(r"  formula: .*\n", block, entry.read_text()))
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block):
            done = run_in(checkout, command)
            assert done.returncode == ("1 failed" in shown), done.stdout + done.stderr
            for line in shown.splitlines():
                assert line in done.stdout
            commands.append(command.split()[1])
            if commands[-1] == "new":
                entry = checkout / f"op_defs/{command.split()[2]}.yaml"
    assert commands == ["new", "verify", "verify", "verify", "generate", "install", "new", "verify"]
    installed = fork / "paddle/phi/kernels/mps/angle_kernel.mm"
    assert installed.read_text() == (checkout / "generated/angle_kernel.mm").read_text()


def test_the_new_primitive_works_as_written(root, checkout):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (root / "CONTRIBUTING.md").read_text())
    places = {"primitives.py": "PRIMITIVES = (\n", "reference.py": "MEANINGS = {\n"}
    for (name, start), block in zip(places.items(), blocks, strict=True):
        path = checkout / "codegen/mpsgen/families/reduce" / name
        path.write_text(path.read_text().replace(start, start + block))
    (checkout / "own.yaml").write_text(fused("reduce_mean_abs(x, [-1])"))
    done = run_in(checkout, "mpsgen verify --defs own.yaml --dtype float32")
    assert "1 passed" in done.stdout, done.stdout + done.stderr
