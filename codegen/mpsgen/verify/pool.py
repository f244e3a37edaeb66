"""Worker processes, so that a kernel that crashes or hangs fails only its own row."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import zip_longest

from mpsgen.build.compiler import Built
from mpsgen.catalogue.records import Op
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering
from mpsgen.verify.results import Failure, Result

# An exhaustive sweep is cut into this many jobs.
SLICES = 256
# Each holds a copy of Paddle, some 400 MB.
MOST_WORKERS = 8


@dataclass(frozen=True)
class Job:
    op: Op
    lowering: Lowering
    # None if the kernels are built into Paddle.
    built: Built | None
    dtypes: tuple[str, ...] = ()
    case: str = ""
    exhaustive_slice: int | None = None
    # Those of the gradient's dtypes that are there to be checked.
    gradient_dtypes: tuple[str, ...] = ()
    hand_written: bool = False
    # Whether the worker's next job is of the same entry, and can use this one's expected values.
    has_twin: bool = False


class _Worker:
    def __init__(self, python: str) -> None:
        self.python = python
        self.start()

    def start(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            # The folder that the user is in may be a Paddle checkout, which must not be imported.
            [
                self.python,
                "-c",
                "import sys; sys.path.pop(0); import mpsgen.verify.worker as w; w.serve()",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ},
            start_new_session=True,
        )

    def stop(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self) -> None:
        self.stop()
        for stream in (self.process.stdin, self.process.stdout, self.log):
            with contextlib.suppress(OSError):
                assert stream
                stream.close()

    def run(self, job: Job, timeout: float) -> tuple[str, Result]:
        if self.process.poll() is not None:
            self.close()
            self.start()
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(pickle.dumps(job))
            self.process.stdin.flush()
            if not select.select([self.process.stdout], [], [], timeout)[0]:
                self.stop()
                return "", _failed(job, f"it hung: no answer in {timeout:g} s (see --timeout)")
            answer: tuple[str, Result] | str = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            return "", _failed(job, f"it crashed: {self.last_words()}")
        if isinstance(answer, str):
            raise MpsgenError(answer)
        return answer

    def last_words(self) -> str:
        status = self.process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self.log.seek(0)
        lines = self.log.read().decode(errors="replace").strip().splitlines()
        telling = [line for line in lines if "Error" in line or "ERROR" in line or "error:" in line]
        return "; ".join([str(cause), *(line.strip()[:300] for line in telling[-1:])])


def _failed(job: Job, message: str) -> Result:
    return Result(job.op.name, failures=[Failure(job.op.name, message)])


class Pool:
    """Workers start at once, and import Paddle while the kernels are still being built."""

    def __init__(self, size: int, python: str = sys.executable) -> None:
        count = max(1, min(size, os.cpu_count() or 1, MOST_WORKERS))
        self._workers = [_Worker(python) for _ in range(count)]
        self._threads = ThreadPoolExecutor(count)
        #: Where the kernels ran, in words, once a job has ended.
        self.place = ""

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def run(self, groups: Sequence[Sequence[Job]], timeout: float) -> Iterator[list[Result]]:
        """The jobs of a group are of one entry, and go to one worker."""
        idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def run_group(jobs: Sequence[Job]) -> list[Result]:
            worker, results = idle.get(), []
            try:
                for job, following in zip_longest(jobs, jobs[1:]):
                    has_twin = bool(following) and following.gradient_dtypes == job.gradient_dtypes
                    place, result = worker.run(replace(job, has_twin=has_twin), timeout)
                    self.place = self.place or place
                    results.append(result)
            finally:
                idle.put(worker)
            return results

        return self._threads.map(run_group, groups)
