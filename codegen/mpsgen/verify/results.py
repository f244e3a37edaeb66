"""What `verify` found. Plain data: it crosses from a worker process, and goes into JSON."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Failure:
    kernel: str
    message: str
    dtype: str = ""
    case: str = ""
    inputs: dict[str, str] = field(default_factory=dict)
    got: str = ""
    expected: str = ""
    # For each named step: its name, its exact value, and its value in float32.
    steps: list[tuple[str, str, str]] = field(default_factory=list)
    advice: str = ""
    command: str = ""
    # "values", "special values", "shapes", "views", "errors", "leaks", "systems" or "building".
    kind: str = "values"


@dataclass
class Worst:
    ulp: float
    at: str = ""


@dataclass
class Result:
    op: str
    bound: float = 0.0
    failures: list[Failure] = field(default_factory=list)
    dtypes: list[str] = field(default_factory=list)
    cases: int = 0
    values: int = 0
    # Cases that need the emulator or the bridge, where there is none.
    skipped: int = 0
    calls: dict[str, int] = field(default_factory=dict)
    # By "ours", "cpu", "harsh", "16-bit", "complex" and "gradient".
    worst: dict[str, Worst] = field(default_factory=dict)
    # By dtype, what the definition was compared with: "float64", "CPU", "documented" or "none".
    reference: dict[str, str] = field(default_factory=dict)
    # How many values were drawn, and how many of those each waiver exempted from a check.
    drawn: int = 0
    excused: dict[str, int] = field(default_factory=dict)
    # By "ours" and "cpu": the worst error in each of 512 equal ranges of float32's bits.
    plot: dict[str, list[float]] = field(default_factory=dict)
    # The SHA-256 of each kernel file, by name.
    files: dict[str, str] = field(default_factory=dict)
    hand_written: bool = False
    # The differences and bounds that the entry declares: each with its kernel, region and reason.
    declared: list[dict[str, str]] = field(default_factory=list)
    # What could not be checked because mpsgen lacks something.
    gaps: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "fail" if self.failures else "pass" if self.cases and self.dtypes else "skip"

    def record(self, measure: str, worst: Worst) -> None:
        if measure not in self.worst or worst.ulp > self.worst[measure].ulp:
            self.worst[measure] = worst

    def waive(self, waiver: str, count: int) -> None:
        if count:
            self.excused[waiver] = self.excused.get(waiver, 0) + int(count)

    def merge(self, other: Result) -> None:
        self.failures += other.failures
        self.cases += other.cases
        self.values += other.values
        self.drawn += other.drawn
        self.reference |= other.reference
        for waiver, count in other.excused.items():
            self.waive(waiver, count)
        self.bound = max(self.bound, other.bound)
        self.dtypes = list(dict.fromkeys([*self.dtypes, *other.dtypes]))
        for name, count in other.calls.items():
            self.calls[name] = self.calls.get(name, 0) + count
        for measure, worst in other.worst.items():
            self.record(measure, worst)
        for side, errors in other.plot.items():
            self.plot[side] = list(map(max, self.plot.get(side, errors), errors))
