import re

import pytest
from mpsgen.catalogue import reader
from mpsgen.formula import syntax
from support import ELU, fused

INTEGERS = "  dtypes: [int]\n"
CHOICES = "  attrs: {how: {type: string, default: sum, choices: [sum, mean]}}\n"
MISTAKES = {
    "empty file": ("", "1:1", "- op:"),
    "not a list": ("op: elu\n", "1:1", "- op: NAME"),
    "duplicate key": (ELU + "  inputs: [y]\n", "9:3", "duplicate"),
    "duplicate op": (ELU + ELU, "9:7", "the first is at ops.yaml:1:7"),
    "unknown key": (ELU.replace("formula", "formual"), "8:3", "did you mean 'formula'"),
    "unknown function": (fused("expn1(x)"), "3:12", "did you mean 'expm1'"),
    "unknown name": (ELU.replace("alpha *", "alfa *"), "8:28", "did you mean 'alpha'"),
    "argument count": (fused("maximum(x)"), "3:12", "write maximum(x, y)"),
    "condition as number": (fused("x * (x > 0)"), "3:16", "where(condition, a, b)"),
    "number as condition": (fused("where(x, 1, 2)"), "3:18", "x != 0"),
    "caret for power": (fused("x ^ 2"), "3:14", "write ** for a power"),
    "tab": ("- op: own\n\tinputs: [x]\n", "2:1", "spaces"),
    "no-break space": (ELU.replace("op: elu", "op:\xa0elu"), "1:6", "plain space"),
    "attribute type": (ELU.replace("type: float", "type: flaot"), "7:19", "did you mean 'float'"),
    "attribute default": (ELU.replace("1.0", "one"), "7:35", "a number"),
    "reserved name": (fused("out", inputs="out"), "2:12", "rename it"),
    "fraction in integers": (fused("x * 0.5", more=INTEGERS), "4:16", "whole numbers"),
    "float function on integers": (fused("exp(x)", more=INTEGERS), "4:12", "'dtypes'"),
    "gradient lacks its input": (ELU + "  grad: {takes: [out]}\n", "9:3", "state it"),
    "bound without a reason": (ELU + "  accuracy: {ulp: 9}\n", "9:13", "reason"),
    "axis as data": (fused("reduce_sum(x, x)"), "3:26", "whole numbers, shapes"),
    "list as number": (fused("x * shape(x)"), "3:16", "shape(x)[0]"),
    "unknown keyword": (fused("reduce_sum(x, 0, keepdim=True)"), "3:", "did you mean 'keep'"),
    "output not assigned": (fused("a = x", more="  outputs: [a, b]\n"), "4:", "'b = ...'"),
    "required input as optional": (fused("x if given(x) else 0"), "3:17", "optional: true"),
    "unknown choice": (
        fused('x if how == "sun" else -x', more=CHOICES),
        "4:24",
        "did you mean 'sum'",
    ),
    "axis of no input": (
        fused("x", more="  attrs: {a: {type: int, default: 0, axis_of: z}}\n"),
        "3:47",
        "use one of x",
    ),
    "input without a shape": (fused("x + y", "x, y", "  shapes: x = [n]\n"), "3:11", "y = [*dims]"),
    "mixed dtypes": (fused("x + y", "x, y: {dtype: int64}"), "3:12", "cast(y, dtype(x))"),
    "python": (fused("__import__('os').system('touch gone')"), "3:", "help"),
    "op leaves the folder": (ELU.replace("op: elu", "op: ../elu"), "1:7", "lower-case"),
    "header leaves its folder": (
        ELU.replace("activation_kernel.h", "../../x.h"),
        "3:11",
        "paddle/phi",
    ),
    "header breaks its string": (ELU.replace("kernel.h", 'kernel.h" //'), "3:11", "paddle/phi"),
    "api outside Paddle": (
        ELU.replace("paddle.nn.functional.elu", "os.system"),
        "4:8",
        "of Paddle",
    ),
    "api into internals": (ELU.replace("nn.functional.elu", "abs.__globals__"), "4:8", "of Paddle"),
    "python tag": ("- !!python/object/apply:os.system [touch gone]\n", "1:3", "help"),
    "UTF-16 with no byte-order mark": (ELU.encode("utf-16-be"), "1:1", "UTF-8"),
    "not text": (b"- op: \xff\xfe\n", "1:7", "UTF-8"),
}


@pytest.mark.parametrize(("text", "place", "remedy"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_gets_a_place_a_caret_and_a_remedy(cli, write, tmp_path, text, place, remedy):
    write(text)
    output = cli("generate", "--defs", "ops.yaml", status=2)
    assert re.search(rf"ops.yaml:{place}\S* error: .*\n.*\n +\^+\n  help: ", output), output
    assert remedy in output
    assert [path.name for path in tmp_path.iterdir()] == ["ops.yaml"]


def test_the_caret_is_under_the_text_in_a_formula_of_many_lines(cli, write):
    write(fused("|\n    z = 2 * x\n    z + sinn(z)"))
    output = cli("generate", "--defs", "ops.yaml", status=2)
    assert "        z + sinn(z)\n            ^^^^\n" in output


def test_all_mistakes_in_all_files_are_listed(cli, write):
    write(fused("foo(x) + y"), "defs/a.yaml")
    write(ELU + "  colour: red\n", "defs/b.yml")
    output = cli("generate", "--defs", "defs", status=2)
    places = re.findall(r"(?m)^defs/(\S+): error", output)
    assert places == ["a.yaml:3:12", "a.yaml:3:21", "b.yml:9:3"]


LAUGHS = "- &a0 x\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
PAST_A_LIMIT = {
    "size": ("#" * (reader.MAX_FILE_BYTES + 1), reader.MAX_FILE_BYTES),
    "aliases": (LAUGHS, reader.MAX_VALUES),
    "nesting": ("[" * 5000, reader.MAX_NESTING),
    "depth": (fused("(" * 500 + "x" + ")" * 500), syntax.MAX_DEPTH),
    "terms": (fused("x" + " + x" * 5000), syntax.MAX_TERMS),
}


@pytest.mark.parametrize(("text", "limit"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_past_a_limit_the_message_names_it(cli, write, text, limit):
    assert f"{limit:,}" in cli("generate", "--defs", write(text), status=2)


def test_a_formula_just_within_the_limits_is_generated(cli, write, lowering):
    defs = write(fused("x" + " + sin(x * x)" * 300 + " * where(x > 0, x, 2)" * 50))
    assert "2 kernels" in cli("generate", "--defs", defs, "--lowering", lowering)


def test_a_missing_catalogue_and_an_unknown_op(cli):
    assert "cannot read nowhere.yaml" in cli("generate", "--defs", "nowhere.yaml", status=2)
    assert "did you mean 'softplus'" in cli("generate", "softpuls", status=2)
