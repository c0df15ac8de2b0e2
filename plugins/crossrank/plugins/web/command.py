"""crossrank serve"""

import logging
from typing import Annotated

import typer

from crossrank.core import CrossrankError
from crossrank.plugins.library.commands import Folder, State

log = logging.getLogger("crossrank")


def serve(
    folder: Folder,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8765,
    encoder: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Encodes the photos, as for 'tag'.")
    ] = None,
    launch: Annotated[bool, typer.Option("--open", help="Open the page in your browser.")] = False,
    state: State = None,
) -> None:
    """Search a photo folder and review its suggested tags in the browser.

    It listens on this computer alone, and changes no photo or sidecar.
    """
    import socket

    try:
        import uvicorn

        from crossrank.plugins.web.app import build_app
    except ImportError as error:
        raise CrossrankError(
            f'The server is an extra ({error}): run pip install ".[web]" in the crossrank checkout.'
        ) from None
    from crossrank.plugins.library.library import Library

    library = Library(folder, state)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise CrossrankError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from None
    with listener:
        # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        gallery = library.update() if encoder is None else library.update(encoder=encoder)
        app = build_app(library)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        log.info("Serving %s photos at %s (Ctrl+C stops it).", f"{len(gallery.rows):,}", address)
        if launch:
            typer.launch(address)
        settings = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False)
        uvicorn.Server(settings).run([listener])
