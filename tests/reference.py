"""Writes docs/commands.md from the command line itself: ``python -m tests.reference``."""

from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

from crossrank.cli.app import build_app, plugin_command
from crossrank.registry import Registry

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
OPENING = """# Commands

Generated from the command line by `python -m tests.reference`.

Results go to standard output, and messages to standard error. Every command also takes `--help` and
`--config FILE.toml`, which [Composing](composing.md) describes along with specs and formats.
"""


def page():
    registry = Registry.discover()
    commands = dict(build_app(registry).commands)
    for entry in registry.entries("command"):
        if entry.distribution == "crossrank":
            commands[entry.name] = plugin_command(entry)
        else:
            commands.pop(entry.name, None)
    leaves = dict(_leaves(commands))
    index = "".join(
        f"| [{name}](#{name.replace(' ', '-')}) | {command.help.splitlines()[0]} |\n"
        for name, command in leaves.items()
    )
    sections = "".join(_section(*leaf) for leaf in leaves.items())
    return f"{OPENING}\n| Command | What it does |\n|---|---|\n{index}{sections}"


def _leaves(commands, prefix=""):
    for name, command in commands.items():
        if hasattr(command, "commands"):
            yield from _leaves(command.commands, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _choices(hint):
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for inner in get_args(hint) for choice in _choices(inner)]


def _section(name, command):
    hints, usage, rows = get_type_hints(command.callback), ["crossrank", name], []
    for parameter in command.params:
        if not parameter.expose_value or parameter.hidden:
            continue
        value = parameter.metavar or "|".join(_choices(hints[parameter.name]))
        spelled = value or parameter.name.upper()
        if parameter.param_type_name == "option":
            spelled = f"{', '.join(parameter.opts)} {'' if parameter.is_flag else spelled}".strip()
            usage += [f"{parameter.opts[0]} {value}"] * parameter.required
        else:
            usage.append(spelled)
        default = f" Default: {parameter.default}."
        stated = parameter.default in (None, "") or parameter.default is False
        meaning = parameter.help or ""
        meaning += "" if stated or "Default" in meaning else default
        rows.append(" | ".join(cell.replace("|", "\\|") for cell in (f"`{spelled}`", meaning)))
    table = "".join(f"| {row} |\n" for row in rows)
    return (
        f"\n## {name}\n\n{command.help}\n\n```text\n{' '.join(usage)}\n```\n\n"
        f"| Argument or option | Meaning |\n|---|---|\n{table}"
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
