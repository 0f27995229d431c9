"""This module implements `hobgate serve`."""

from typing import Annotated

import typer

from gateway.cli.options import AllowRemote, Config, EnvFile, Hide, NoPull, Workspace, load_command_settings
from gateway.server.run import create_service, run_event_loop, run_server


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8484.")] = None,
    config: Config = None,
    env_file: EnvFile = None,
    workspace: Workspace = None,
    workers: Annotated[int | None, typer.Option(min=1, max=64, help="Processes that serve. Default: 1.")] = None,
    allow_remote: AllowRemote = False,
    hide: Hide = None,
    no_pull: NoPull = False,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Listen beyond loopback although no key is set.")] = False,
    open: Annotated[bool, typer.Option("--open", help="Show the console in a browser.")] = False,
    record: Annotated[str | None, typer.Option(metavar="DIR", help="Write each exchange to a file there.")] = None,
    replay: Annotated[str | None, typer.Option(metavar="DIR", help="Answer from those files alone.")] = None,
    mask: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="Text that recordings ignore. Repeat it.")
    ] = None,
) -> None:
    """Start the gateway. Each flag has a variable, such as HOBGATE_NO_PULL=1 for --no-pull.

    Example: hobgate serve --port 9000 --allow-remote
    """
    settings = load_command_settings(
        config,
        env_file,
        host=host,
        port=port,
        workspace=workspace,
        workers=workers,
        allow_remote=allow_remote,
        hide=hide,
        no_pull=no_pull,
        no_auth=no_auth,
        open=open,
        record=record,
        replay=replay,
        mask=tuple(mask) if mask else None,
    )
    service = create_service(settings)
    run_event_loop(run_server(service))
