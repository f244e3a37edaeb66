"""Turns an entry that fits the schema into an `Op`, with the checks that span several keys."""

from __future__ import annotations

from mpsgen import dtypes
from mpsgen.catalogue.fields import Fields
from mpsgen.catalogue.records import Attribute, Gradient, Input, Op, Result
from mpsgen.catalogue.signature import SignatureReader
from mpsgen.catalogue.source import Pairs, Text
from mpsgen.errors import Problem, did_you_mean, quoted

_REGION_KEYS = ("differs", "undefined", "unspecified")


def build_op(entry: Pairs, problems: list[Problem]) -> Op:
    fields = Fields(entry)
    reader = SignatureReader(problems)
    inputs = tuple(map(reader.input, fields.items("inputs")))
    attrs = reader.attributes(fields.get("attrs"))
    outputs = reader.outputs(fields.items("outputs"))
    flags = [attr.name for attr in attrs if attr.form == "flag"]
    for flag in (each.unless for each in inputs if each.unless):
        if flag.value not in flags:
            remedy = did_you_mean(flag.value, flags, "add it to 'attrs', with 'type: bool'")
            problems.append(flag.problem(f"{quoted(flag.value)} is no bool attribute", remedy))
    for key in ("header", "api"):
        if fields.get(key) and not fields.get("kernel"):
            remedy = f"add 'kernel', or remove '{key}' to make this a fused op"
            problems.append(fields[key].problem(f"'{key}' is given without 'kernel'", remedy))
    if inputs and all(tensor.dtype for tensor in inputs):
        remedy = "drop ': bool' from one input, and write 'dtypes: [bool]'"
        problems.append(fields["op"].problem("no input has the kernel's dtype", remedy))
    for region in (each for key in _REGION_KEYS for each in fields.regions(key)):
        for name in region.of:
            problems.append(name.problem("'of' has a meaning only under 'grad'", "remove it"))
    # Autograd would need the values that an update overwrites.
    is_differentiable = not any(output.updates for output in outputs)
    gives_list = any(output.is_list for output in outputs)
    if (gives_list or not inputs) and (fields.get("grad") or not fields.get("kernel")):
        message = "an op with no input, or with a list as an output, can have no gradient"
        problems.append(fields["op"].problem(message, "name Paddle's 'kernel', and remove 'grad'"))
    has_gradient = fields.get("grad") or (not fields.get("kernel") and is_differentiable)
    return Op(
        name=fields.word("op"),
        kernel=fields.word("kernel") or None,
        header=fields.word("header") or None,
        api=fields.word("api") or None,
        inputs=inputs,
        attrs=attrs,
        dtypes=fields.dtypes(),
        outputs=outputs,
        formula=fields["formula"],
        shapes=tuple(fields.texts("shapes")),
        exact=fields.text("exact"),
        requires=fields.text("requires"),
        match=fields.word("match", "close"),
        accuracy=fields.accuracy(),
        differs=fields.regions("differs"),
        undefined=fields.regions("undefined"),
        grad=_gradient(fields, inputs, attrs, outputs, problems) if has_gradient else None,
        note=fields.word("note"),
        declines=fields.text("declines"),
        unspecified=fields.regions("unspecified"),
        declares_outputs=bool(fields.get("outputs")),
        sources={key: text for key, (_, text) in entry.pairs.items() if isinstance(text, Text)},
    )


def _gradient(
    op: Fields,
    inputs: tuple[Input, ...],
    attrs: tuple[Attribute, ...],
    outputs: tuple[Result, ...],
    problems: list[Problem],
) -> Gradient:
    fields = Fields(op.get("grad"))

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
    differentiable = [
        tensor.name
        for tensor in inputs
        if dtypes.domain_of(tensor.dtype or "float32") in dtypes.FLOAT_DOMAINS
    ]
    if fields.get("of"):
        differentiable = list(known(fields.texts("of"), differentiable))

    def by_input(key: str) -> dict[str, Text]:
        stated = fields.get(key)
        if isinstance(stated, Pairs):
            chosen = known([name for name, _ in stated.pairs.values()], differentiable)
            return {name: Fields(stated)[name] for name in chosen}
        return dict.fromkeys(differentiable, stated) if isinstance(stated, Text) else {}

    for region in (*fields.regions("differs"), *fields.regions("convention")):
        known(list(region.of), differentiable)

    kernel = op.word("kernel") and op.word("kernel").removesuffix("Kernel") + "GradKernel"
    header = op.word("header").replace("_kernel.h", "_grad_kernel.h")
    source = op.pairs["grad"][0] if op.get("grad") else op["op"]
    saved = list(dict.fromkeys([*names, "out", *(output.name for output in outputs)]))
    taken_attrs = tuple(attr_names)
    if fields.get("order"):
        taken_attrs = known(fields.texts("order"), attr_names)
    elif fields.get("attrs"):
        taken_attrs = tuple(sorted(known(fields.texts("attrs"), attr_names), key=attr_names.index))
    reader = SignatureReader(problems)
    reader.taken |= {*saved, *taken_attrs}
    extra = reader.attributes(fields.get("extra"))
    for attr in extra:
        if attr.form not in ("flag", "integer"):
            remedy = "make it a bool or an int, or add it to the op's own attributes"
            reader.report(attr.source, f"an extra attribute cannot be a {attr.type}", remedy)
    if fields.flag("legacy_axis"):
        extra = (*extra, Attribute("axis", "int", -1, source))
    takes = known(fields.texts("takes"), saved) if fields.get("takes") else (*names,)
    # A fused op's autograd follows its first output.
    choices = [each.name for each in outputs if not each.is_unused][: None if kernel else 1]
    name = fields.word("name", f"{op.word('op')}_grad")
    if fields.get("name") and not (kernel and name.endswith("_grad")):
        remedy = "give the op a 'kernel', and a name such as set_value_grad; or remove 'name'"
        problems.append(fields["name"].problem("this cannot name the gradient's kernel", remedy))
    return Gradient(
        name=name,
        kernel=fields.word("kernel", kernel) or None,
        header=fields.word("header", header) or None,
        takes=takes,
        optional=known(fields.texts("optional"), list(takes)),
        output=(*known(fields.texts("output"), choices), outputs[0].name)[0],
        attrs=taken_attrs,
        of=tuple(differentiable),
        formulas=by_input("formula"),
        complex_formulas=by_input("complex_formula"),
        joint_formulas=tuple(
            stated
            for stated in map(fields.get, ("formula", "complex_formula"))
            if isinstance(stated, Text) and len(differentiable) > 1
        ),
        extra=extra,
        accuracy=fields.accuracy(),
        differs=fields.regions("differs"),
        convention=fields.regions("convention"),
        source=source,
    )
