"""Your own photo folder: its keywords, the commands ``tag`` and ``find``, and your decisions."""

from crossrank.core import Register, hookimpl


@hookimpl
def register_readers(register: Register) -> None:
    register("folder", f"{__name__}.reader:Folder")


@hookimpl
def register_commands(register: Register) -> None:
    register("tag", f"{__name__}.commands:tag")
    register("find", f"{__name__}.commands:find")
