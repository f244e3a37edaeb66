"""Generate PaddlePaddle's Apple GPU kernels from YAML, and run them in real Paddle."""

from __future__ import annotations

# Nothing is imported here, not even typing: the command cannot catch Ctrl-C until this has run.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mpsgen.catalogue.loader import Defs
    from mpsgen.errors import MpsgenError
    from mpsgen.runtime.activation import Activation

__all__ = ["MpsgenError", "__version__", "activate", "disable", "enable"]
__version__ = "0.2.0"


def __getattr__(name: str) -> type[MpsgenError]:
    if name != "MpsgenError":
        raise AttributeError(f"module 'mpsgen' has no attribute {name!r}")
    from mpsgen.errors import MpsgenError

    return MpsgenError


def activate(
    ops: Iterable[str] | None = None,
    defs: Defs = None,
    lowering: str = "graph",
    capture: bool = True,
) -> Activation:
    """Run Paddle on the generated kernels for the length of a ``with`` block.

    `ops` names the entries to use (default: all), and `lowering` is "graph" or "shader".
    `defs` replaces the built-in catalogue with a path, or with a list of them, in which
    "built-in" keeps it. Whatever is stale is built first.

    Predictors and static functions run as whole programs, fused and with one wait. With
    `capture=False` they run op by op.
    """
    # Imported here so that `generate` never pays for NumPy or Paddle.
    from mpsgen.runtime.activation import prepare

    activation = prepare(ops, defs, lowering, capture)
    activation.warn_if_never_used(stacklevel=2)
    return activation


def enable(
    ops: Iterable[str] | None = None,
    defs: Defs = None,
    lowering: str = "graph",
    capture: bool = True,
) -> Activation:
    """Run Paddle on the generated kernels from now until `disable`, as in a notebook.

    The arguments are those of `activate`. A second call takes the place of the first.
    """
    from mpsgen.runtime import enabled
    from mpsgen.runtime.activation import prepare

    activation = prepare(ops, defs, lowering, capture)
    enabled.enable(activation)
    return activation


def disable() -> None:
    """End what `enable` started, if anything. An open ``with`` block stays open."""
    from mpsgen.runtime import enabled

    enabled.disable()
