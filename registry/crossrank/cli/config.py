"""``--config FILE.toml``, which every command takes."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import typer
from typer.core import TyperCommand

from crossrank.core import CrossrankError, did_you_mean


class Configurable(TyperCommand):
    """A command with ``--config``, unless it has an option of that name of its own."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if not any("--config" in parameter.opts for parameter in self.params):
            self.params.append(_option())


@cache
def _option() -> Any:
    """Declared as on any command, since typer's option class is not for calling."""
    meaning = "Read options and arguments from a file. The command line wins."
    option = typer.Option(
        metavar="FILE.toml", help=meaning, callback=_apply, is_eager=True, expose_value=False
    )

    def holder(config: Annotated[Path | None, option] = None) -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(holder)
    return typer.main.get_command(app).params[0]


def _apply(ctx: typer.Context, path: Path | None) -> None:
    """Make the command's table, over the keys at the top that it takes, its defaults."""
    if path is None or ctx.resilient_parsing:
        return
    path, names = Path(path), ctx.command_path.split()[1:]
    document, parameters = _read(path), _parameters(ctx.command)
    root: Any = ctx.find_root().command
    commands = root.commands
    typed = {}
    for key, value in document.items():
        if isinstance(value, dict):
            if key not in commands:
                near = did_you_mean(key, commands)
                raise CrossrankError(f"{path}: [{key}] is not a command.{near}")
        elif _spelled(key) in parameters:
            typed[key] = value
        elif _spelled(key) not in (anywhere := _every_key(root, ctx)):
            near = did_you_mean(key, anywhere)
            raise CrossrankError(f"{path}: no command takes {key!r}.{near}")
    table: Any = document
    for name in names:
        table = table[name] if isinstance(table.get(name), dict) else {}
    ctx.default_map, hints = {}, get_type_hints(ctx.command.callback)
    for key, value in [*typed.items(), *table.items()]:
        if (parameter := parameters.get(_spelled(key))) is None:
            raise CrossrankError(
                f"{path}: [{'.'.join(names)}] takes no {key!r}.{did_you_mean(key, parameters)} "
                f"Its keys: {', '.join(parameters)}."
            )
        ctx.default_map[parameter.name] = _value(value, hints.get(parameter.name), key, path)


def _read(path: Path) -> dict[str, Any]:
    import tomllib  # Slow to import, and seldom needed.

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise CrossrankError(
            f"{path} is not TOML in UTF-8: {error}. Write key = 'text', with the quotes."
        ) from None


def _spelled(key: str) -> str:
    return key.lower().lstrip("-").replace("_", "-")


def _keys(parameter: Any) -> list[str]:
    """An option's long names without their dashes, or an argument's names in the usage line."""
    if parameter.param_type_name == "option":
        return [_spelled(name) for name in parameter.opts if name.startswith("--")]
    return [_spelled(name) for name in re.findall(r"\w+", parameter.metavar or parameter.name)]


def _parameters(command: Any) -> dict[str, Any]:
    return {key: p for p in command.params if p.expose_value for key in _keys(p)}


def _every_key(command: Any, ctx: typer.Context) -> set[str]:
    """Those of a command and of all below it. Resolving a plugin's command imports it."""
    keys = set(_parameters(command))
    for name in getattr(command, "commands", ()):
        with suppress(CrossrankError):
            keys |= _every_key(command.resolve_command(ctx, [name])[1], ctx)
    return keys


def _mentions(hint: Any, wanted: type) -> bool:
    return wanted in (hint, get_origin(hint)) or any(_mentions(h, wanted) for h in get_args(hint))


def _value(value: Any, hint: Any, key: str, source: Path) -> Any:
    """As it would be typed, for typer to check. Paths are relative to the file's folder."""
    several = _mentions(hint, list) or _mentions(hint, tuple)
    values = value if several and isinstance(value, list) else [value]
    if any(isinstance(one, dict | list) for one in values):
        wanted = "a list of plain values" if several else "one value"
        raise CrossrankError(f"{source}: {key} takes {wanted}, as typed on the command line.")
    texts = [str(one).lower() if isinstance(one, bool) else str(one) for one in values]
    if _mentions(hint, Path):
        texts = [t if t in ("", "-") else str(source.parent / Path(t).expanduser()) for t in texts]
    return texts if several else texts[0]
