"""Catalogues as people write and save them."""

import json

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from mpsgen import paths
from mpsgen.catalogue import keys
from mpsgen.emit.kernel import kernel_files
from mpsgen.entries.compile import load
from mpsgen.errors import MpsgenError
from support import ELU, fused, tree

CLEAN = ELU.replace("expm1(x)", "expm1(x) + 0.0001")
FORMULA = "where(x > 0, x, alpha * expm1(x) + 0.0001)"
FORMS = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CR": CLEAN.replace("\n", "\r"),
    "comments and blank lines": "# héllo\n\n" + CLEAN.replace("[x]", "[x]  # one\n"),
    "document marker": "---\n" + CLEAN,
    "no last newline": CLEAN.strip(),
    "merge key": CLEAN.replace("{type: float,", "{<<: &real {type: float},"),
    "anchor": CLEAN.replace("[x]", "[&name x]").replace("op: elu", "op: &op elu"),
    "quoted number": CLEAN.replace("1.0", '"1.0"'),
    "exponent": CLEAN.replace("0.0001", "1e-4").replace("1.0", "1e0"),
    "folded formula": CLEAN.replace(
        FORMULA, ">\n    where(x > 0,\n    x, alpha * expm1(x) + 0.0001)"
    ),
    "formula on lines": CLEAN.replace(
        FORMULA, "|\n    where(x > 0,  # up\n      x,\n      alpha * expm1(x) + 0.0001)"
    ),
    "JSON": json.dumps(yaml.safe_load(CLEAN)),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_output(cli, write, tmp_path, text):
    for folder, each in (("clean", CLEAN), ("as saved", text)):
        defs = write(each, f"{folder}/my ops/other.yml").parent
        cli("generate", "--defs", defs, "--out", f"{folder}/out put")
    assert tree(tmp_path / "as saved/out put") == tree(tmp_path / "clean/out put")


def test_a_formula_may_be_a_bare_number(write):
    assert "Constant(0.0001f)" in kernel_files(load(write(fused("1e-4"))), "graph")["own_kernel.mm"]


def test_the_schema_accepts_the_catalogue():
    schema = json.loads((paths.CATALOGUE / "schema.json").read_text())
    assert schema == json.loads(keys.json_schema())
    for file in paths.CATALOGUE.glob("*.yaml"):
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("formula", "formual"),
        ("float", "flaot"),
        ("op: elu", "op: Elu"),
        ("[x]", "x"),
        ("[x]", "[[x]]"),
    ],
)
def test_the_schema_rejects_what_the_loader_rejects(write, old, new):
    text = ELU.replace(old, new)
    with pytest.raises(MpsgenError):
        load(write(text))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), json.loads(keys.json_schema()))


def loads_or_explains(path):
    try:
        assert load(path)
    except MpsgenError as error:
        assert "help:" in str(error)


YAML_WORDS = ("\n  ", "<<: ", "---\n", "&a ", "*a", "é", "\ufeff", "grad: ", "1e999")
PIECES = st.sampled_from([*"-:[]{},&*!|>'\"#%@`?\t\n \\\0", *YAML_WORDS])
OPERATORS = (*"(),+-*/%<=^.[\n#", "**", "//", "==", " and ", "not ", " if ", "z = ", "'", " ")
CALLS = ("where(", "exp(", "reduce_sum(", "polynomial(", "real(", "lambda")
VALUES = ("x", "y", "1", "0.5", "1e", "1e999", "inf", "True")
TOKENS = st.sampled_from([*OPERATORS, *CALLS, *VALUES])


@settings(max_examples=400)
@given(edits=st.lists(st.tuples(st.integers(0, 700), st.integers(0, 9), PIECES), max_size=4))
def test_any_damaged_file_gives_a_catalogue_or_a_clear_error(write, edits):
    text = (paths.CATALOGUE / "normalisation.yaml").read_text().partition("\n- op: batch_norm")[0]
    for at, cut, piece in edits:
        text = text[:at] + piece + text[at + cut :]
    loads_or_explains(write(text.encode()))


@settings(max_examples=200)
@given(data=st.binary(max_size=60))
def test_any_bytes_give_a_catalogue_or_a_clear_error(write, data):
    loads_or_explains(write(data))


@settings(max_examples=600)
@given(tokens=st.lists(TOKENS, max_size=12))
def test_any_formula_gives_a_catalogue_or_a_clear_error(write, tokens):
    loads_or_explains(write(fused(json.dumps("".join(tokens)), inputs="x, y").encode()))
