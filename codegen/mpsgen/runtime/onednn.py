"""Keeps Paddle's predictor off oneDNN, whose kernels would take the place of the generated ones."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mpsgen.runtime.patching import replaced
from mpsgen.runtime.tensors import import_paddle


def _patch(patches: ExitStack) -> None:
    inference = import_paddle().inference
    create, start = inference.create_predictor, inference.Config.__init__

    def create_predictor(config: Any) -> Any:
        plain = inference.Config(config)
        plain.disable_onednn()
        return create(plain)

    def start_without(config: Any, *arguments: Any) -> None:
        start(config, *arguments)
        config.disable_onednn()

    def ignore(config: Any) -> None:
        pass

    patches.enter_context(replaced(inference, create_predictor=create_predictor))
    # A script may have imported create_predictor already, so Config is changed as well.
    patches.enter_context(
        replaced(
            inference.Config, __init__=start_without, enable_onednn=ignore, enable_mkldnn=ignore
        )
    )


class _Patches:
    """Blocks may end in any order, so the last one to end takes the patches away."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open_count = 0
        self._patches = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._open_count:
                _patch(self._patches)
            self._open_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_count -= 1
                if not self._open_count:
                    self._patches.close()


#: For the predictors that are created in the block.
without_onednn = _Patches().held
