"""A kernel function's statements, with the definitions and headers that they need."""

from __future__ import annotations

from dataclasses import dataclass, field

from mpsgen.entries.stages import Stage
from mpsgen.lowerings import Lowering
from mpsgen.lowerings.graph import builder
from mpsgen.lowerings.shader import source

_EMITTERS = {"graph": builder.emit, "shader": source.emit}


@dataclass
class Body:
    # The graphs or shaders, which precede the kernel function in an unnamed namespace.
    definitions: list[str] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    # The support headers that it needs.
    headers: set[str] = field(default_factory=set)

    def add_stage(self, stage: Stage, lowering: Lowering) -> str:
        """Defines a lowered stage's graph or shader, and returns its runner."""
        code = _EMITTERS[lowering](stage)
        self.definitions.append(code.definitions)
        self.headers |= code.headers
        return code.runner
