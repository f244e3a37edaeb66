"""The changes to Paddle's predictor that the generated kernels need."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from mpsgen.runtime.patching import SharedPatch, replaced
from mpsgen.runtime.programs.runner import as_whole_program, runs_whole_programs
from mpsgen.runtime.tensors import import_paddle


def _switch_off_onednn(patches: ExitStack) -> None:
    """oneDNN's kernels would take the place of the generated ones."""
    inference = import_paddle().inference
    create, start = inference.create_predictor, inference.Config.__init__

    def create_predictor(config: Any) -> Any:
        return create(inference.Config(config))

    def start_without(config: Any, *arguments: Any) -> None:
        start(config, *arguments)
        config.disable_onednn()
        # The executor of the old format never drops a tensor, so each would have to be stored.
        if runs_whole_programs():
            config.enable_new_executor(True)

    def ignore(config: Any) -> None:
        pass

    patches.enter_context(replaced(inference, create_predictor=create_predictor))
    # A script may have imported create_predictor already, so Config is changed as well.
    patches.enter_context(
        replaced(
            inference.Config, __init__=start_without, enable_onednn=ignore, enable_mkldnn=ignore
        )
    )


def _run_whole(patches: ExitStack) -> None:
    predictor = import_paddle().inference.Predictor
    patches.enter_context(replaced(predictor, run=as_whole_program(predictor.run)))


#: For the predictors that are created in the block.
without_onednn = SharedPatch(_switch_off_onednn).held
#: For those that run in the block.
run_whole = SharedPatch(_run_whole).held
