"""One well-shaped entry to an `Op`, with the checks that span several keys."""

from __future__ import annotations

import re
from typing import cast

from mpsgen import dtypes
from mpsgen.catalogue import keys
from mpsgen.catalogue.records import Accuracy, Attribute, Gradient, Input, Op, Region, Value
from mpsgen.catalogue.source import Items, Pairs, Piece, Text
from mpsgen.errors import Problem, did_you_mean, quoted

# Names that already mean something in a formula.
RESERVED = frozenset({"and", "dout", "else", "if", "inf", "is_0d", "nan", "not", "or", "out", "pi"})


class _Fields:
    """Typed access to a mapping whose shape has been checked."""

    def __init__(self, piece: Piece | None) -> None:
        self.pairs = piece.pairs if isinstance(piece, Pairs) else {}

    def get(self, key: str) -> Piece | None:
        return self.pairs[key][1] if key in self.pairs else None

    def __getitem__(self, key: str) -> Text:
        return cast(Text, self.pairs[key][1])

    def text(self, key: str) -> Text | None:
        return self[key] if key in self.pairs else None

    def word(self, key: str, default: str = "") -> str:
        return self[key].value.strip() if key in self.pairs else default

    def flag(self, key: str) -> bool:
        return self.word(key).lower() == "true"

    def items(self, key: str) -> list[Piece]:
        piece = self.get(key)
        return piece.items if isinstance(piece, Items) else []

    def texts(self, key: str) -> list[Text]:
        return cast(list[Text], self.items(key))

    def dtypes(self) -> tuple[str, ...]:
        return dtypes.expand([text.value for text in self.texts("dtypes")] or ["float"])

    def accuracy(self) -> Accuracy:
        fields = _Fields(self.get("accuracy"))
        ulp = float(fields.word("ulp", str(Accuracy.ulp)))
        harsh_ulp = float(fields.word("harsh_ulp", "0"))
        return Accuracy(ulp, fields.text("scale"), fields.word("reason"), harsh_ulp)

    def regions(self, key: str) -> tuple[Region, ...]:
        found = map(_Fields, self.items(key))
        return tuple(Region(each["where"], each.word("reason"), each.dtypes()) for each in found)


def build_op(entry: Pairs, problems: list[Problem]) -> Op:
    fields = _Fields(entry)
    taken: set[str] = set()
    inputs = tuple(_input(piece, taken, problems) for piece in fields.items("inputs"))
    attrs = tuple(
        _attribute(name, _Fields(body), taken, problems)
        for name, body in _Fields(fields.get("attrs")).pairs.values()
    )
    for key in ("header", "api"):
        if fields.get(key) and not fields.get("kernel"):
            remedy = f"add 'kernel', or remove '{key}' to make this a fused op"
            problems.append(fields[key].problem(f"'{key}' is given without 'kernel'", remedy))
    if all(tensor.is_condition for tensor in inputs):
        remedy = "drop ': bool' from one input, and write 'dtypes: [bool]'"
        problems.append(fields["op"].problem("no input has the kernel's dtype", remedy))
    has_gradient = fields.get("grad") or not fields.get("kernel")
    return Op(
        name=fields.word("op"),
        kernel=fields.word("kernel") or None,
        header=fields.word("header") or None,
        api=fields.word("api") or None,
        inputs=inputs,
        attrs=attrs,
        dtypes=fields.dtypes(),
        formula=fields["formula"],
        exact=fields.text("exact"),
        requires=fields.text("requires"),
        match=fields.word("match", "close"),
        accuracy=fields.accuracy(),
        differs=fields.regions("differs"),
        undefined=fields.regions("undefined"),
        grad=_gradient(fields, inputs, attrs, problems) if has_gradient else None,
        note=fields.word("note"),
        sources={key: text for key, (_, text) in entry.pairs.items() if isinstance(text, Text)},
    )


def _claim(name: Text, taken: set[str], problems: list[Problem]) -> str:
    if name.value in RESERVED or name.value in taken:
        why = "already has a meaning in formulas" if name.value in RESERVED else "is used twice"
        remedy = f"rename it, for example to '{name.value}_value'; only its position matters"
        problems.append(name.problem(f"the name {quoted(name.value)} {why}", remedy))
    taken.add(name.value)
    return name.value


def _input(piece: Piece, taken: set[str], problems: list[Problem]) -> Input:
    if isinstance(piece, Pairs):
        [(name, _)] = piece.pairs.values()
        return Input(_claim(name, taken, problems), is_condition=True)
    return Input(_claim(cast(Text, piece), taken, problems))


def _attribute(name: Text, fields: _Fields, taken: set[str], problems: list[Problem]) -> Attribute:
    kind = fields.word("type")
    samples = tuple(_value(text, kind, problems) for text in fields.texts("samples"))
    return Attribute(
        name=_claim(name, taken, problems),
        type=kind,
        default=_value(fields["default"], kind, problems),
        source=fields["type"],
        samples=samples if fields.get("samples") else None,
        fixed=fields.flag("fixed"),
    )


def _value(text: Text, kind: str, problems: list[Problem]) -> Value:
    word = text.value
    if kind == "bool":
        if re.fullmatch(keys.FLAG.pattern, word):
            return word.lower() == "true"
        wanted = keys.FLAG.wanted
    elif kind == "DataType":
        if word in (*dtypes.DTYPES, "float64", "complex128"):
            return word
        wanted = "a dtype, such as float16"
    elif kind in ("int", "int64_t"):
        if re.fullmatch(r"[-+]?[0-9]{1,9}", word):
            return int(word)
        wanted = "a whole number of at most nine digits"
    else:
        if re.fullmatch(keys.NUMBER_PATTERN, word):
            return float(word)
        if re.fullmatch(r"[-+]?\.?inf", word):
            return float(word.replace(".", ""))
        wanted = keys.NUMBER.wanted
    problems.append(text.problem(f"{quoted(word)} is not a {kind} value", f"write {wanted}"))
    return 0


def _gradient(
    op: _Fields, inputs: tuple[Input, ...], attrs: tuple[Attribute, ...], problems: list[Problem]
) -> Gradient:
    fields = _Fields(op.get("grad"))

    def known(texts: list[Text], choices: list[str]) -> tuple[str, ...]:
        left = list(choices)
        for text in texts:
            if text.value in left:
                left.remove(text.value)
            else:
                remedy = did_you_mean(text.value, left, f"choose from [{', '.join(left)}]")
                problems.append(text.problem(f"{quoted(text.value)} cannot be used here", remedy))
        return tuple(text.value for text in texts if text.value in choices)

    names = [tensor.name for tensor in inputs]
    attr_names = [attr.name for attr in attrs]
    differentiable = [tensor.name for tensor in inputs if not tensor.is_condition]
    if fields.get("of"):
        differentiable = list(known(fields.texts("of"), differentiable))

    def by_input(key: str) -> dict[str, Text]:
        stated = fields.get(key)
        if isinstance(stated, Pairs):
            chosen = known([name for name, _ in stated.pairs.values()], differentiable)
            return {name: _Fields(stated)[name] for name in chosen}
        if isinstance(stated, Text) and len(differentiable) == 1:
            return {differentiable[0]: stated}
        if stated:
            remedy = f"give one for each input, as in '{key}: {{x: ..., y: ...}}'"
            problems.append(stated.problem("one formula cannot serve several inputs", remedy))
        return {}

    kernel = op.word("kernel") and op.word("kernel").removesuffix("Kernel") + "GradKernel"
    header = op.word("header").replace("_kernel.h", "_grad_kernel.h")
    return Gradient(
        kernel=fields.word("kernel", kernel) or None,
        header=fields.word("header", header) or None,
        takes=known(fields.texts("takes"), [*names, "out"]) if fields.get("takes") else (*names,),
        attrs=known(fields.texts("attrs"), attr_names) if fields.get("attrs") else (*attr_names,),
        of=tuple(differentiable),
        formulas=by_input("formula"),
        complex_formulas=by_input("complex_formula"),
        legacy_axis=fields.flag("legacy_axis"),
        accuracy=fields.accuracy(),
        differs=fields.regions("differs"),
        source=op.pairs["grad"][0] if op.get("grad") else op["op"],
    )
