"""`@FILE` in place of op names."""

import pytest
from mpsgen.cli import main
from mpsgen.cli.op_lists import expand_op_lists


@pytest.mark.parametrize(
    "data",
    [
        b"elu\nrelu6\n",
        b"\xef\xbb\xbfelu\r\nrelu6",
        b"elu\rrelu6\r",
        b"# mine, both\n\n elu,\trelu6,  # not mish\n",
        b'"elu";"relu6"\r\n;\r\n',
        "elu\u00a0relu6 # 激活".encode(),
        "elu relu6 # 激活".encode("gbk"),
        "elu\r\nrelu6\r\n".encode("utf-16"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(write, data):
    assert expand_op_lists(["abs", f"@{write(data, 'ops.txt')}"]) == ("abs", "elu", "relu6")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"# nothing yet\n", "ops.txt names no op"),
        (b"elu\n- op: relu6\n", "ops.txt:2: '-' is no op name"),
        (b"@ops.txt", "ops.txt:1: '@ops.txt' is no op name"),
        (b"\x89PNG\x00\x1b", "ops.txt:1:"),
        (b"rleu6", "the catalogue has no op 'rleu6'"),
    ],
)
def test_a_bad_list_is_a_clear_error(cli, write, tmp_path, data, message):
    write(data, "ops.txt")
    assert message in cli("generate", "@ops.txt", "--out", "out", status=2)
    assert not (tmp_path / "out").exists()


def test_every_command_that_takes_ops_reads_lists(cli, fork):
    arguments = {
        "pull-request": ["@gone", "--out", "pr"],
        "install": [fork, "@gone"],
        "build-and-verify": [fork, "@gone"],
        "run": ["--op", "@gone", "script.py"],
    }
    for name, command in main.commands.items():
        if any(parameter.name == "ops" for parameter in command.params):
            output = cli(name, *arguments.get(name, ["@gone"]), status=2)
            assert "cannot read the op list gone: No such file" in output
    assert "names no file" in cli("generate", "@", "ops.txt", status=2)
