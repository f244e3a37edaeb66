"""Expands composites into primitives, and writes each shape in terms of the inputs' shapes.

Shapes stay symbolic. Knowing that two are equal lets a stage hold more work, and lets a gradient
leave out a sum.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mpsgen.formula.calls import CHOOSE, call, rewrite
from mpsgen.formula.guards import without_not
from mpsgen.formula.nodes import Formula, Level, Node, constant, variable, walk, word
from mpsgen.formula.parser import instantiate
from mpsgen.formula.primitive import PRIMITIVES, Composite, Host, Pointwise, TensorPrimitive

KERNEL_DTYPE = variable("<T>", "dtype", Level.HOST)
_COMMON = "_common_shape"


def parts_of(shape: Node) -> tuple[Node, ...]:
    """The shapes whose common shape it is."""
    if shape.op == _COMMON:
        return shape.args
    return () if shape.op == "_list" and not shape.args else (shape,)


def fits(shape: Node, whole: Iterable[Node]) -> bool:
    """Whether a shape is known to broadcast to the common shape of some parts."""
    whole = tuple(whole)
    for part in parts_of(shape):
        rule = PRIMITIVES.get(part.op)
        follows_first = isinstance(rule, Host) and rule.fits_first
        if part not in whole and not (follows_first and fits(part.args[0], whole)):
            return False
    return True


def same_shape(first: Node, second: Node) -> bool:
    return set(parts_of(first)) == set(parts_of(second))


def common_shape(shapes: Iterable[Node]) -> Node:
    parts = list(dict.fromkeys(part for shape in shapes for part in parts_of(shape)))
    for part in list(parts):
        if fits(part, (other for other in parts if other is not part)):
            parts.remove(part)
    return parts[0] if len(parts) == 1 else call(_COMMON if parts else "_list", *parts)


def has_rank_0(shape: Node) -> Node:
    return call("equal", call("len", shape), constant(0))


def dtypes_of(root: Node, known: dict[Node, Node | None]) -> Node | None:
    """A value's dtype, as a host value. None for a uniform one, which takes its user's."""
    if root not in known:
        for node in walk(root, skip=known):
            known[node] = _dtype(node, known)
    return known[root]


def _dtype(node: Node, known: Mapping[Node, Node | None]) -> Node | None:
    if not node.is_tensor:
        return None
    if node.kind == "condition":
        return word("bool", "dtype")
    if node.is_variable:
        return word(node.word, "dtype") if node.word else KERNEL_DTYPE
    primitive = PRIMITIVES[node.op]
    if isinstance(primitive, TensorPrimitive | Composite) and primitive.dtype:
        stated = primitive.bind(node.args).get(primitive.dtype) or word(primitive.dtype, "dtype")
        return (known[stated.args[0]] or KERNEL_DTYPE) if stated.op == "dtype" else stated
    # The first argument of a view decides, since a later one may be an index.
    deciding = node.args if isinstance(primitive, Pointwise) or node.op == CHOOSE else node.args[:1]
    found = [known[arg] for arg in deciding if known[arg] and arg.kind != "condition"]
    return KERNEL_DTYPE if KERNEL_DTYPE in found or not found else found[0]


class Expander:
    """Builds expanded nodes, and knows their shapes and dtypes."""

    def __init__(self) -> None:
        self.names: dict[Node, str] = {}
        # Names for values that the formula does not name, such as the adjoints of its steps.
        self.hints: dict[Node, str] = {}
        self._shapes: dict[Node, Node] = {}
        self._dtypes: dict[Node, Node | None] = {}

    def expand(self, formula: Formula) -> Node:
        return self.adopt(rewrite(formula, self.call))

    def call(self, name: str, *args: Node) -> Node:
        """For arguments that are expanded already."""
        if name == "shape":
            return self.shape(args[0])
        if name == "dtype":
            return self.dtype(args[0]) or KERNEL_DTYPE
        if name == _COMMON:
            return common_shape(args)
        if name == CHOOSE and (args[0].is_constant or args[1] is args[2]):
            return args[1] if args[0].value or args[1] is args[2] else args[2]
        if name == CHOOSE and args[0].op == "logical_not":
            flag, holds = without_not(args[0], True)
            return self.call(CHOOSE, flag, *(args[1:] if holds else reversed(args[1:])))
        primitive = PRIMITIVES[name]
        if not isinstance(primitive, Pointwise):
            assert isinstance(primitive, Host | TensorPrimitive | Composite)
            if primitive.simplify and (simpler := primitive.simplify(self, *args)):
                return simpler
        if isinstance(primitive, Composite):
            return self.rule(primitive.formula, primitive.bind(args))
        return call(name, *args)

    def rule(self, text: str, bound: Mapping[str, Node]) -> Node:
        """A formula from a primitive's record, applied to expanded nodes."""
        return self.adopt(instantiate(text, bound, self.call))

    def rewrite(self, root: Node, replacements: Mapping[Node, Node]) -> Node:
        return self.adopt(rewrite(Formula(root, self.names), self.call, replacements))

    def assuming(self, flag: Node, holds: bool, root: Node) -> Node:
        """The value where a flag is known: each branch on it gives way to one arm."""

        def make(name: str, *args: Node) -> Node:
            if name == CHOOSE and args[0] is flag:
                return args[1 if holds else 2]
            return self.call(name, *args)

        return self.adopt(rewrite(Formula(root, self.names), make))

    def adopt(self, formula: Formula) -> Node:
        """Keeps the names of an expanded formula's steps, and gives its root."""
        for node, name in formula.names.items():
            if node.args:
                self.names.setdefault(node, name)
        return formula.root

    def dtype(self, node: Node) -> Node | None:
        return dtypes_of(node, self._dtypes)

    def shape(self, root: Node) -> Node:
        for node in walk(root, skip=self._shapes):
            self._shapes[node] = self._shape(node)
        return self._shapes[root]

    def _shape(self, node: Node) -> Node:
        if not node.is_tensor or node.kind == "tensors":
            return call("_list")
        if node.is_variable:
            return call("shape", node)
        if node.op == CHOOSE:
            first, second = (self._shapes[arm] for arm in node.args[1:])
            return first if same_shape(first, second) else call(CHOOSE, node.args[0], first, second)
        primitive = PRIMITIVES[node.op]
        if isinstance(primitive, TensorPrimitive):
            return self.rule(primitive.shape, primitive.bind(node.args))
        return common_shape(self._shapes[arg] for arg in node.args)
