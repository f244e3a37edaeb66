"""The `shapes` key: for `verify`, which shapes and attributes go together."""

from __future__ import annotations

from collections.abc import Mapping

from mpsgen.catalogue.source import Text
from mpsgen.entries.scopes import Reader, attribute_scope
from mpsgen.errors import CatalogueError, did_you_mean, quoted
from mpsgen.formula.nodes import Node, walk
from mpsgen.formula.parser import parse_free
from mpsgen.formula.primitive import PRIMITIVES


def _is_of_lists(node: Node) -> bool:
    primitive = PRIMITIVES.get(node.op)
    return (
        not primitive
        or all(each.type not in ("Tensor", "Input") for each in primitive.parameters)
        or node.op == "where"
    )


def read(reader: Reader, text: Text) -> Mapping[str, Node]:
    """The host value for each input, and for each attribute that the text sets."""
    op = reader.op
    attributes = attribute_scope(op.attrs)
    try:
        assigned = parse_free(text, attributes)
    except CatalogueError as error:
        reader.problems.extend(error.problems)
        return {}

    def complain(message: str, remedy: str) -> None:
        reader.problems.append(text.problem(message, remedy))

    wanted = {tensor.name: "ints" for tensor in op.inputs}
    for name in (name for name in wanted if name not in assigned):
        otherwise = f"add a line such as '{name} = [*dims]'"
        complain(
            f"'shapes' gives no shape for {quoted(name)}", did_you_mean(name, assigned, otherwise)
        )
    wanted |= {name: node.kind for name, node in attributes.items()}
    found = {name: node for name, node in assigned.items() if name in wanted}
    for name, node in found.items():
        is_plain = all(each.is_host and _is_of_lists(each) for each in walk(node))
        if node.kind != wanted[name] or not is_plain:
            remedy = (
                "write lists of sizes, as in 'x = [n, *rest]', and whole numbers for attributes"
            )
            complain(f"'shapes' cannot give {quoted(name)} this value", remedy)
    return found
