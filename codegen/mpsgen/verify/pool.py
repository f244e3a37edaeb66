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

from mpsgen import files
from mpsgen.build.compiler import Built
from mpsgen.catalogue.records import Op
from mpsgen.errors import MpsgenError
from mpsgen.lowerings import Lowering
from mpsgen.verify import worker_log
from mpsgen.verify.results import Failure, Result

# An exhaustive sweep is cut into this many jobs.
SLICES = 256
# Each holds a copy of Paddle, some 400 MB.
MOST_WORKERS = 8
# A worker runs in a scratch folder, so that whatever Paddle drops there harms no file of the
# user's. It starts in the user's folder, where a relative PYTHONPATH has its meaning. That folder
# may be a Paddle checkout, which must not be imported.
_WORKER_PROGRAM = """
import os, sys
sys.path = [entry for entry in sys.path if entry]
os.chdir(sys.argv[1])
from mpsgen.verify.worker import serve
serve()
"""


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
    is_short: bool = False
    # Whether the worker's next job is of the same entry, and can use this one's expected values.
    next_is_same_op: bool = False


class _Worker:
    def __init__(self, python: str) -> None:
        self.python = python
        self.start()

    def start(self) -> None:
        self.log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.scratch = files.temporary_folder()
        environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}
        if cache := environment.get("MPSGEN_CACHE"):
            environment["MPSGEN_CACHE"] = os.path.abspath(cache)
        self.process = subprocess.Popen(
            [self.python, "-c", _WORKER_PROGRAM, self.scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=environment,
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
        self.scratch.cleanup()

    def run(self, job: Job, timeout: float) -> tuple[str, Result]:
        if self.process.poll() is not None:
            self.close()
            self.start()
        assert self.process.stdin and self.process.stdout
        if job.built and os.sep in job.built.compiler:
            # The worker is in another folder.
            built = replace(job.built, compiler=os.path.abspath(job.built.compiler))
            job = replace(job, built=built)
        self.log.seek(0)
        self.log.truncate()
        try:
            self.process.stdin.write(pickle.dumps(job))
            self.process.stdin.flush()
            if not select.select([self.process.stdout], [], [], timeout)[0]:
                self.stop()
                return "", self._failed(job, f"it hung: no answer in {timeout:g} s (see --timeout)")
            answer: tuple[str, Result] | str = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            return "", self._crashed(job)
        if isinstance(answer, str):
            raise MpsgenError(answer)
        return answer

    def _crashed(self, job: Job) -> Result:
        status = self.process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return self._failed(job, f"it crashed: {cause}")

    def _failed(self, job: Job, message: str) -> Result:
        """Names the case that the worker was running, and quotes what that printed."""
        self.log.seek(0)
        running, printed = worker_log.last_case(self.log.read().decode(errors="replace"))
        failure = Failure(
            running.kernel or job.op.name,
            "\n".join([message, *printed]),
            dtype=running.dtype,
            case=running.case,
        )
        return Result(job.op.name, failures=[failure])


class Pool:
    """Workers start at once, and import Paddle while the kernels are still being built."""

    def __init__(self, size: int, python: str = sys.executable) -> None:
        count = max(1, min(size, os.cpu_count() or 1, MOST_WORKERS))
        self._workers = [_Worker(python) for _ in range(count)]
        self._threads = ThreadPoolExecutor(count)
        #: Where the kernels ran, in words, once a job has ended.
        self.ran_on = ""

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
                    is_same = bool(following) and following.gradient_dtypes == job.gradient_dtypes
                    ran_on, result = worker.run(replace(job, next_is_same_op=is_same), timeout)
                    self.ran_on = self.ran_on or ran_on
                    results.append(result)
            finally:
                idle.put(worker)
            return results

        return self._threads.map(run_group, groups)
