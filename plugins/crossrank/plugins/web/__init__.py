"""The command ``serve``: a page and a JSON API over a photo library."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_commands(register: Register) -> None:
    register("serve", f"{__name__}.command:serve")
