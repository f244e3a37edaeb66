"""What `verify` prints: a row for each op, and enough about a crash to repeat it."""

import re
import shlex

from mpsgen.verify.worker_log import last_case

# In the form in which MPSGraph aborts.
ERROR = "MPSGraphUtilities.mm:39:0: error: 'mps.floor' op is of rank 0"
ASSERTION = "MPSGraphExecutable.mm:1975: failed assertion `MLIR pass manager failed'"
FOLDER = "/AppleInternal/Library/BuildRoots/1/MetalPerformanceShadersGraph/Core/Files/"


def test_a_clean_run_prints_a_row_for_each_op_and_a_summary(cli):
    ops = ("relu", "softplus", "elu")
    table, summary = cli("verify", *ops, "--dtype", "float32").split("\n\n")
    assert sorted(line.split()[0] for line in table.splitlines()[-3:]) == sorted(ops)
    assert len(table.splitlines()) <= 5 and len(summary.splitlines()) <= 5
    assert re.search(r"declared differences: [1-9]", summary) and "3 passed, 0 failed" in summary


def test_an_abort_shows_its_own_lines_and_a_command_that_repeats_the_case(cli, tmp_path):
    cli("generate", "floor", "--no-grad", "--out", "out")
    path = tmp_path / "out/floor_kernel.mm"
    harm = f"""
        std::fputs("noise\\n", stderr);
        if (x.dims().size() == 0) {{
          std::fclose(std::fopen("dropped", "w"));
          std::fputs("{FOLDER}{ERROR}\\n{FOLDER}{ASSERTION}\\n", stderr);
          std::abort();
        }}
        plan.Run();"""
    path.write_text(path.read_text().replace("plan.Run();", harm))
    output = cli("verify", "--kernels", "out", "--dtype", "float32", status=1)
    failure = output.split("\n\n")[1]
    heading, *printed, repeat = failure.splitlines()
    case = re.fullmatch(r"floor \(float32, case '(.+)'\): it crashed: Abort.*", heading)[1]
    assert printed == [f"  output:   {line}" for line in ("noise", ERROR, ASSERTION)]
    command = shlex.split(repeat.removeprefix("  repeat:"))
    assert command[-2:] == ["--case", case]
    assert failure in cli(*command[1:], status=1)
    # The worker ran in a folder of its own.
    assert not list(tmp_path.rglob("dropped"))


def test_the_reason_of_an_objective_c_exception_is_not_buried_under_its_stack():
    reason = "*** Terminating app due to uncaught exception 'NSRangeException', reason: 'index 2'"
    log = f"{reason}\n*** First throw call stack:\n(\n" + "\t0 CoreFoundation 0x1\n" * 30
    assert last_case(log) == (("", "", ""), [reason])
