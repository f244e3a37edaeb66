"""Everything that the emulator declares is Apple's, with Apple's types and first macOS version."""

import csv
import re
import subprocess
from pathlib import Path

from mpsgen import paths
from mpsgen.build.toolchain import EMULATOR, compiler

with paths.APPLE_API.open() as table:
    APPLE = {
        (row["class"], row["kind"], row["selector_or_name"]): row
        for row in csv.DictReader(table, delimiter="\t")
    }


def expanded_headers():
    """With their macros expanded, and each method at the start of a line."""
    files = sorted(EMULATOR.glob("include/*/*.h"))
    source = "".join(re.sub(r"(?m)^#(import|pragma).*", "", path.read_text()) for path in files)
    newest_sdk = "-D__MAC_OS_X_VERSION_MAX_ALLOWED=999999"
    command = [compiler(), "-E", "-P", "-xobjective-c++", newest_sdk, "-"]
    text = subprocess.check_output(command, input=source, text=True)
    return re.sub(r"; *(?=[-+] )", ";\n", text)


HEADERS = expanded_headers()
AVAILABLE = r"\s*API_AVAILABLE\(\s*macos\(([\d.]+)\)\)"
TYPE = r"\(((?:[^()]|\([^()]*\))*)\)"


def squeezed(text):
    return "".join(text.split())


def assert_same_version(declaration, row):
    stated = re.search(AVAILABLE, declaration)
    if row["macos"] != "?" and int(row["macos"].split(".")[0]) >= 12:
        assert stated and stated[1] == row["macos"], declaration
    else:
        assert not stated, declaration


def test_classes_and_selectors():
    checked = 0
    for owner, body in re.findall(r"(?s)@(?:interface|protocol) (\w+)[^\n]*(.*?)@end", HEADERS):
        assert any(key[0] == owner for key in APPLE), owner
        for sign, result, declaration in re.findall(rf"([-+]) {TYPE}([^;]*);", body):
            parts = re.findall(rf"(\w+):\s*{TYPE}", declaration)
            selector = "".join(f"{name}:" for name, _ in parts) or declaration.split()[0]
            row = APPLE[owner, "class" if sign == "+" else "instance", selector]
            assert squeezed(result) == squeezed(row["return_type"]), selector
            assert squeezed(";".join(kind for _, kind in parts)) == squeezed(
                row["argument_types"]
            ), selector
            assert_same_version(declaration, row)
            checked += 1
    assert checked == len(re.findall(r"(?m)^[-+] ", HEADERS)) > 100


def test_enums():
    enums = re.findall(r"(?s)enum (\w+) : \w+ \{(.*?)\};", HEADERS)
    assert len(enums) == HEADERS.count("enum ")
    for name, body in enums:
        for member in filter(str.strip, body.split(",")):
            row = APPLE[name, "enum", member.split()[0]]
            assert member.split("=")[1].strip() == row["value"], member
            assert_same_version(member, row)


def test_functions():
    functions = re.findall(r'(?m)^(?:extern "C"|inline) (\S+) (\w+)\(([^)]*)\)', HEADERS)
    assert [name for _, name, _ in functions] == ["MTLSizeMake", "MTLCreateSystemDefaultDevice"]
    for result, name, parameters in functions:
        row = APPLE["Metal", "function", name]
        kinds = ";".join(each.split()[0] for each in parameters.split(",") if each != "void")
        assert (result, kinds) == (row["return_type"], row["argument_types"])


def test_it_knows_nothing_of_the_catalogue():
    for path in filter(Path.is_file, EMULATOR.rglob("*")):
        # MPSGraph has a softMax of its own, which hand-written kernels call.
        text = path.read_text().replace("softMaxWithTensor", "")
        assert not re.search(r"(?i)mpsgen|paddle|softplus|softmax|expm1|log1p", text), path
