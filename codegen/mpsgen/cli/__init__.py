"""The command line. A command imports Paddle only when it runs, so `generate` stays quick."""

from __future__ import annotations

import os
from typing import Any

import click

from mpsgen import __version__
from mpsgen.cli import bench, catalogue, fork, generate, machine, pull_request, run, verify
from mpsgen.errors import CatalogueError, MpsgenError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CatalogueError as error:
            click.echo(str(error), err=True)
        except MpsgenError as error:
            _print_error(str(error))
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            _print_error(
                f"{place}{error.strerror or error}\n"
                "  help: check the path, its permissions and the free space"
            )
        except KeyboardInterrupt:
            click.echo("\ninterrupted", err=True)
            ctx.exit(130)
        ctx.exit(2)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _print_error(message: str) -> None:
    click.echo(f"{click.style('error:', fg='red', bold=True)} {message}", err=True)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="mpsgen")
@click.pass_context
def main(context: click.Context) -> None:
    """Generate PaddlePaddle's Apple GPU kernels from YAML, and test them in real Paddle.

    \b
    Exit status: 0 good, 1 a check failed, 2 bad input or a missing tool.
    Completion:  eval "$(_MPSGEN_COMPLETE=bash_source mpsgen)", or zsh_source or fish_source.
    """
    if os.environ.get("NO_COLOR"):
        context.color = False


for _command in (
    pull_request.pull_request,
    *(generate.generate, verify.verify, catalogue.new, catalogue.list_ops, catalogue.show, run.run),
    *(fork.install, fork.build_and_verify, machine.doctor, machine.probe, bench.bench),
):
    main.add_command(_command)
