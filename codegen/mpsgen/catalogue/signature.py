"""An entry's inputs, attributes and outputs."""

from __future__ import annotations

import re
from typing import cast

from mpsgen import dtypes
from mpsgen.catalogue import keys
from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES, Form
from mpsgen.catalogue.fields import Fields
from mpsgen.catalogue.records import Attribute, Input, Result, Value
from mpsgen.catalogue.source import Items, Pairs, Piece, Text
from mpsgen.errors import Problem, did_you_mean, quoted

# Names that already mean something in a formula.
RESERVED = frozenset({"and", "dout", "else", "if", "inf", "is_0d", "nan", "not", "or", "out", "pi"})
_WHOLE = r"[-+]?[0-9]{1,9}"
_WANTED: dict[Form, str] = {
    "real": keys.NUMBER.wanted,
    "integer": "a whole number of at most nine digits",
    "flag": keys.FLAG.wanted,
    "dtype": "a dtype, such as float16",
    "string": keys.STRING.wanted,
    "list": "a list of whole numbers, such as [0, 1]",
    "reals": "a list of numbers, such as [0.5, 2]",
}
# The types that each role may have.
_LISTS = [name for name, each in ATTRIBUTE_TYPES.items() if each.form == "list"]
_ROLE_TYPES = {"axis_of": ["int", "int64_t", "Scalar"], "axes_of": _LISTS, "permutation_of": _LISTS}


def _named(piece: Piece) -> tuple[Text, Piece | None]:
    """An item that is a name, or a name with its options."""
    if isinstance(piece, Pairs):
        [(name, body)] = piece.pairs.values()
        return name, body
    return cast(Text, piece), None


class SignatureReader:
    """Inputs come first, since attributes and outputs may name them."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        self.taken: set[str] = set()
        self.input_dtypes: dict[str, str] = {}

    def report(self, piece: Piece, message: str, remedy: str) -> None:
        self.problems.append(piece.problem(message, remedy))

    def declare(self, name: Text, *, may_be_out: bool = False) -> str:
        is_reserved = name.value in RESERVED and not (may_be_out and name.value == "out")
        if is_reserved or name.value in self.taken:
            why = "already has a meaning in formulas" if is_reserved else "is used twice"
            remedy = f"rename it, for example to '{name.value}_value'; only its position matters"
            self.report(name, f"the name {quoted(name.value)} {why}", remedy)
        self.taken.add(name.value)
        return name.value

    def input(self, piece: Piece) -> Input:
        name, body = _named(piece)
        fields = Fields(body)
        stated = fields.word("dtype", "int64" if fields.get("below") else "")
        dtype = "bool" if isinstance(body, Text) else stated
        self.input_dtypes[name.value] = dtype
        tensor = Input(
            name=self.declare(name),
            dtype=dtype,
            is_optional=fields.flag("optional"),
            is_list=fields.flag("list") or fields.flag("any_kind"),
            below=fields.text("below"),
            is_on_host=fields.flag("host"),
            is_of_any_kind=fields.flag("any_kind"),
            unless=fields.text("unless"),
            range=tuple(float(text.value) for text in fields.texts("range")),
            accepts_float64=fields.flag("accepts_float64"),
            has_one_dtype=bool(fields.get("dtype")),
        )
        if tensor.accepts_float64 and (dtype != "float32" or tensor.is_list):
            message = "only a single float32 tensor can accept float64"
            remedy = "give it 'dtype: float32' and no 'list', or remove 'accepts_float64'"
            self.report(fields["accepts_float64"], message, remedy)
        return tensor

    def named_input(self, text: Text | None) -> str:
        inputs = self.input_dtypes.keys()
        if text and text.value not in inputs:
            remedy = did_you_mean(text.value, inputs, f"use one of {', '.join(inputs)}")
            self.report(text, f"{quoted(text.value)} is not an input", remedy)
        return text.value if text else ""

    def outputs(self, pieces: list[Piece]) -> tuple[Result, ...]:
        found = []
        for index, (name, body) in enumerate(map(_named, pieces)):
            fields = Fields(body)
            # Elsewhere in an entry, `out` is the first output.
            self.declare(name, may_be_out=index == 0)
            updates = self.named_input(fields.text("updates"))
            dtype = fields.word("dtype", self.input_dtypes.get(updates, ""))
            if index == 0 and fields.flag("unused"):
                self.report(name, "the first output cannot be unused", "remove 'unused'")
            when, is_list = fields.text("when"), fields.flag("list")
            is_unused = index > 0 and fields.flag("unused")
            found.append(Result(name.value, dtype, updates, when, is_list, is_unused))
        return tuple(found) or (Result("out"),)

    def attributes(self, piece: Piece | None) -> tuple[Attribute, ...]:
        return tuple(
            self.attribute(name, Fields(body)) for name, body in Fields(piece).pairs.values()
        )

    def attribute(self, name: Text, fields: Fields) -> Attribute:
        kind = fields.word("type")
        role = self.role(fields)
        form = "integer" if role == "axis_of" else ATTRIBUTE_TYPES[kind].form
        choices = tuple(text.value for text in fields.texts("choices"))
        if choices and form != "string":
            self.report(fields.texts("choices")[0], "only a string has choices", "write 'samples'")
        pieces = [fields["default"], *fields.items("samples")]
        default, *samples = (self.value(piece, kind, form, choices) for piece in pieces)
        return Attribute(
            name=self.declare(name),
            type=kind,
            default=default,
            source=fields["type"],
            samples=tuple(samples) if fields.get("samples") else None,
            fixed=fields.flag("fixed"),
            choices=choices,
            role=role,
            picks_kernel=fields.flag("picks_kernel") and form == "dtype",
            in_bytes=fields.flag("in_bytes") and form in ("integer", "list"),
            of=self.named_input(fields.text(role)),
        )

    def role(self, fields: Fields) -> str:
        kind, roles = fields.word("type"), [each for each in _ROLE_TYPES if fields.get(each)]
        for role in roles:
            if kind not in _ROLE_TYPES[role]:
                fitting = [each for each, types in _ROLE_TYPES.items() if kind in types]
                remedy = f"give it one of the types {', '.join(_ROLE_TYPES[role])}"
                remedy += f"; or write '{fitting[0]}'" if fitting else ""
                self.report(fields[role], f"a {kind} cannot have '{role}'", remedy)
                return ""
        return roles[0] if roles else ""

    def value(self, piece: Piece, kind: str, form: Form, choices: tuple[str, ...]) -> Value:
        if isinstance(piece, Items) and form == "list":
            items = (self.value(item, "whole", "integer", ()) for item in piece.items)
            return tuple(cast(int, item) for item in items)
        if isinstance(piece, Items) and form == "reals":
            return tuple(cast(float, self.value(item, "real", "real", ())) for item in piece.items)
        word = piece.value if isinstance(piece, Text) else "[...]"
        value = scalar_of(word, form)
        if value is None:
            self.report(piece, f"{quoted(word)} is not a {kind} value", f"write {_WANTED[form]}")
            return 0
        if choices and form == "string" and word not in choices:
            remedy = did_you_mean(word, choices, "add it to 'choices'")
            self.report(piece, f"{quoted(word)} is not among the choices", remedy)
        return value


def scalar_of(word: str, form: Form) -> Value | None:
    if form == "flag" and keys.FLAG.matches(word):
        return word.lower() == "true"
    if form == "dtype" and word in (*dtypes.DTYPES, *dtypes.WIDE, "undefined"):
        return word
    if form == "string" and keys.STRING.matches(word):
        return word
    if form == "integer" and re.fullmatch(_WHOLE, word):
        return int(word)
    if form == "real" and keys.NUMBER.matches(word):
        return float(word)
    if form == "real" and re.fullmatch(r"[-+]?\.?inf", word):
        return float(word.replace(".", ""))
    return None
