"""Every key of a catalogue entry. The loader, the JSON Schema and the reference page read this."""

from __future__ import annotations

import json

from mpsgen.catalogue.arguments import ATTRIBUTE_TYPES
from mpsgen.catalogue.schema import Choice, Either, Key, ListOf, MapOf, Record, Word
from mpsgen.dtypes import DTYPES, GROUPS

MOST = {"inputs": 12, "attributes": 16, "outputs": 8}
NUMBER_PATTERN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

NAME = Word(
    r"[a-z](?:_?[a-z0-9]){0,59}",
    "a name of lower-case letters, digits and single underscores, such as hard_shrink",
)
FUNCTION = Word(r"[A-Z][A-Za-z0-9]{0,79}", "a C++ function name, such as SoftplusKernel")
HEADER = Word(
    r"(?:[a-z0-9_]{1,60}/){0,3}[a-z0-9_]{1,80}\.h",
    "a header under paddle/phi/kernels/, such as activation_kernel.h",
)
API = Word(
    r"paddle(?:\._C_ops)?(?:\.[A-Za-z][A-Za-z0-9_]{0,59}){1,5}",
    "a function of Paddle, such as paddle.nn.functional.softplus",
)
PROSE = Word(r"\s*\S[\s\S]*", "a sentence", ("string", "number"))
FORMULA = Word(r"\s*\S[\s\S]*", "a formula, such as 'x * sigmoid(x)'", ("string", "number"))
NUMBER = Word(NUMBER_PATTERN, "a number", ("number", "string"))
FLAG = Word("[Tt]rue|[Ff]alse|TRUE|FALSE", "true or false", ("boolean", "string"))
SCALAR = Word(r"[-+.\w]{0,40}", "a number, true, false or a word", ("number", "boolean", "string"))
VALUE = Either(SCALAR, ListOf(SCALAR, "a list of numbers"))
STRING = Word(r"[A-Za-z0-9_]{0,40}", "a word of letters, digits and underscores")
DTYPE_LIST = ListOf(Choice(*GROUPS, *DTYPES), "a list such as [float, int]", least=1)

ATTRIBUTE = Record(
    {
        "type": Key(Choice(*ATTRIBUTE_TYPES), "The type in the C++ signature.", required=True),
        "default": Key(VALUE, "The value at which accuracy is reported.", required=True),
        "samples": Key(
            ListOf(VALUE, "a list such as [0.5, 2]"),
            "Values to test beside the default, zero and a negative one. Default: two near it.",
        ),
        "fixed": Key(FLAG, "True if `api` does not take it and always passes the default."),
        "picks_kernel": Key(FLAG, "True for a `DataType` that is always the kernel's own dtype."),
        "in_bytes": Key(
            FLAG,
            "True for integers that count bytes of the kernel's dtype. `default` and `shapes` "
            "count elements, and `verify` multiplies them.",
        ),
        "choices": Key(
            ListOf(STRING, "a list such as [NCHW, NHWC]", least=1),
            "A string's values. All are tested, and the kernel declines any other.",
        ),
        "axis_of": Key(NAME, "The input of which it is an axis, so that `verify` can draw it."),
        "axes_of": Key(NAME, "Likewise, for a list of axes."),
        "permutation_of": Key(NAME, "Likewise, for a list that has each axis once."),
    },
    "a mapping such as {type: float, default: 1.0}",
)

ATTRIBUTES = MapOf(
    NAME,
    ATTRIBUTE,
    "a mapping such as 'alpha: {type: float, default: 1.0}'",
    most=MOST["attributes"],
)

INPUT = Record(
    {
        "dtype": Key(Choice(*DTYPES), "Its dtype, if that is not the kernel's."),
        "optional": Key(FLAG, "True if it may be absent. The formula asks with `given(name)`."),
        "list": Key(FLAG, "True if it is a list of tensors."),
        "any_kind": Key(
            FLAG, "True for a list of `TensorBase`. The kernel declines any that is not dense."
        ),
        "below": Key(
            FORMULA,
            "Marks an index, which may be int32 or int64 unless it has a `dtype`. "
            "For `verify`, the size that it stays below; or a list of them, one for each item of a "
            "list input, and otherwise along the index's last axis.",
        ),
        "unless": Key(
            NAME, "With `below`: a bool attribute under which it is no index, but real numbers."
        ),
        "range": Key(
            ListOf(NUMBER, "two numbers, such as [0, 1]", least=2, most=2),
            "For `verify`, its least and its largest value, as for a variance or a class. "
            "Floats also get special values outside it.",
        ),
        "host": Key(FLAG, "True if it holds sizes or scales, which `items` or `reals` reads."),
        "accepts_float64": Key(
            FLAG,
            "With `dtype: float32`: true if Paddle may give it in float64, as it may a learning "
            "rate. The host then rounds it, so it should be small.",
        ),
    },
    "a mapping such as {optional: true}",
)

_NAMED_INPUT = MapOf(
    NAME, Either(Choice("bool"), INPUT), "'name: bool' or 'name: {optional: true}'", least=1, most=1
)

OUTPUT = Record(
    {
        "dtype": Key(
            Choice(*DTYPES), "Its dtype. Default: that of what it updates, or of its formula."
        ),
        "updates": Key(NAME, "The input that it overwrites. Every input is read first."),
        "when": Key(FORMULA, "A flag. Unless it holds, the output is left alone."),
        "list": Key(FLAG, "True if it is a list of tensors."),
        "unused": Key(FLAG, "True if it is always left alone. The formula does not assign it."),
    },
    "a mapping such as {dtype: float32}",
)

ACCURACY = Record(
    {
        "ulp": Key(NUMBER, "The bound on float32 error. Default: 4."),
        "scale": Key(
            FORMULA,
            "Count ULP at this size where it is larger than the result. `out` is the exact result.",
        ),
        "harsh_ulp": Key(NUMBER, "A bound that replaces the CPU contract in harsh mode."),
        "reason": Key(PROSE, "Why the usual bound cannot hold.", required=True),
    },
    "a mapping with 'ulp', 'scale' or 'harsh_ulp', and 'reason'",
)

REGION = Record(
    {
        "where": Key(
            FORMULA,
            "A condition on the inputs, the attributes and `out`, the exact result. "
            "A complex value stands for its modulus, here and in `scale`.",
            required=True,
        ),
        "reason": Key(PROSE, "What happens there.", required=True),
        "dtypes": Key(DTYPE_LIST, "The dtypes that it concerns. Default: the float ones."),
        "of": Key(
            ListOf(NAME, "a list such as [x]", least=1),
            "Under `grad`, the inputs whose gradients it concerns. Default: all.",
        ),
    },
    "a mapping with 'where' and 'reason'",
)
REGIONS = ListOf(REGION, "a list of mappings with 'where' and 'reason'")

_GRADIENT_FORMULAS = Either(FORMULA, MapOf(NAME, FORMULA, "a formula for each input, by name"))

GRADIENT = Record(
    {
        "takes": Key(
            ListOf(NAME, "a list such as [x, out]"),
            "The inputs and outputs that the kernel gets before `dout`. Default: the inputs.",
        ),
        "optional": Key(
            ListOf(NAME, "a list such as [mean]"), "Those of them that may be absent only here."
        ),
        "output": Key(NAME, "The output whose gradient `dout` is. Default: the first."),
        "formula": Key(
            _GRADIENT_FORMULAS,
            "The gradient in terms of `takes` and `dout`. For several inputs, give one for each, "
            "or one that assigns `dx`, `dy` and so on. Default: derived from the formula.",
        ),
        "complex_formula": Key(_GRADIENT_FORMULAS, "Takes the place of `formula` for complex64."),
        "of": Key(
            ListOf(NAME, "a list such as [x]", least=1),
            "The inputs that get a gradient. Default: all but the bool ones.",
        ),
        "name": Key(NAME, "The phi kernel's name. Default: `<op>_grad`."),
        "kernel": Key(FUNCTION, "Default: the forward name, with `Grad` before `Kernel`."),
        "header": Key(HEADER, "Default: the forward header, with `_grad` before `_kernel`."),
        "attrs": Key(
            ListOf(NAME, "a list of attribute names"),
            "The forward attributes that the kernel gets. Default: all.",
        ),
        "order": Key(
            ListOf(NAME, "a list of attribute names"),
            "In place of `attrs`, where the kernel gets them in another order than the op does.",
        ),
        "extra": Key(
            ATTRIBUTES, "Attributes that follow those. The kernel declines all but the default."
        ),
        "legacy_axis": Key(FLAG, "True if the signature ends with Paddle's old `int axis`."),
        "accuracy": Key(ACCURACY, "As for the op."),
        "differs": Key(REGIONS, "As for the op."),
        "convention": Key(
            REGIONS,
            "Where Paddle's gradient is by design not the derivative. "
            "There `formula` is compared with the CPU alone.",
        ),
    },
    "a mapping such as {takes: [x]}",
)

ENTRY = Record(
    {
        "op": Key(NAME, "The phi kernel's name. The file is `<op>_kernel.mm`.", required=True),
        "kernel": Key(FUNCTION, "The C++ function. Without it, the entry is a fused op."),
        "header": Key(HEADER, "Where Paddle declares it, under `paddle/phi/kernels/`."),
        "api": Key(
            API, "Called with the inputs, then the attributes. Default: call the kernel directly."
        ),
        "inputs": Key(
            ListOf(Either(NAME, _NAMED_INPUT), "a list such as [x, y]", most=MOST["inputs"]),
            "The tensors, in order. `name: bool` marks one that is always bool.",
            required=True,
        ),
        "attrs": Key(ATTRIBUTES, "The attributes, in the order of the C++ signature."),
        "outputs": Key(
            ListOf(
                Either(NAME, MapOf(NAME, OUTPUT, "'name: {dtype: float32}'", least=1, most=1)),
                "a list such as [out, mean]",
                least=1,
                most=MOST["outputs"],
            ),
            "The outputs, in order. The formula assigns each by name. Default: `[out]`.",
        ),
        "dtypes": Key(DTYPE_LIST, "Dtypes or groups of them. Default: `[float]`."),
        "formula": Key(FORMULA, "What the kernel computes.", required=True),
        "shapes": Key(
            Either(FORMULA, ListOf(FORMULA, "a list of such formulas", least=1)),
            "For `verify`, [the shapes](#shapes) that the op takes. Default: any that broadcast.",
        ),
        "exact": Key(
            FORMULA,
            "The definition that bounds the error, which may use special functions. "
            "Default: the formula, unrounded.",
        ),
        "requires": Key(
            FORMULA,
            "A comparison of attributes. The kernel raises if it fails, so Paddle must refuse too.",
        ),
        "declines": Key(
            FORMULA,
            "A flag, which may also compare float attributes. Where it holds, the call and its "
            "gradient are left to Paddle's CPU kernels.",
        ),
        "match": Key(
            Choice("close", "value", "bits"),
            "How it must equal the CPU: `close` (default), in `value`, or in `bits` (zero signs).",
        ),
        "accuracy": Key(ACCURACY, "A bound other than 4 ULP."),
        "differs": Key(
            REGIONS,
            "Where the CPU returns an artefact and we return the exact value. "
            "It is [never for the worse](accuracy.md#the-rule).",
        ),
        "undefined": Key(
            REGIONS,
            "Where C++ defines no result, or Paddle refuses the values. Nothing is promised.",
        ),
        "unspecified": Key(
            REGIONS,
            "Where Paddle may return other indices than we do, as among the ties of an unstable "
            "sort. Ours are still compared with the formula. It covers only integer outputs.",
        ),
        "grad": Key(
            GRADIENT, "Generate `<op>_grad`. A fused op has one, unless it updates an input."
        ),
        "note": Key(PROSE, "A comment for the generated file."),
    },
    "a mapping that starts with '- op: NAME'",
)


def json_schema() -> str:
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mpsgen catalogue",
        "type": "array",
        "items": ENTRY.schema(),
        "minItems": 1,
    }
    return json.dumps(schema, indent=2) + "\n"
