import importlib
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from crossrank.registry import installing
from crossrank.registry.discovery import installed

HOOKS = """
from crossrank.core import hookimpl

@hookimpl
def register_commands(register):
    register("greet", "extras_commands:greet")
    register("tools", "extras_commands:tools")
    register("odd", "extras_commands:odd")
    register("fit", "extras_commands:greet")
"""
COMMANDS = '''
from typing import Annotated

import typer

def greet(name: str, times: int = 1):
    """Say hello."""
    print(f"hello {name}" * times)

def odd(size: Annotated[int, typer.Option(), typer.Argument()]):
    """Takes what typer cannot parse."""

tools = typer.Typer()
tools.command("hello")(greet)
'''


@pytest.fixture
def offer(cli, tmp_path, monkeypatch):
    """Put a distribution on the path, as an installer would."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(distribution, points):
        info = tmp_path / f"{distribution.replace('-', '_')}-2.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 2.0\n")
        lines = "".join(f"{name} = {module}\n" for name, module in points.items())
        (info / "entry_points.txt").write_text(f"[crossrank]\n{lines}")
        importlib.invalidate_caches()
        installed.cache_clear()

    yield write
    installed.cache_clear()


@pytest.fixture
def installer(monkeypatch):
    """Records what the installer would be asked. .ci/example runs the real ones."""
    calls = []
    monkeypatch.setattr(installing, "_pip", lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(installing, "_survey", lambda: ([], []))
    return calls


@pytest.mark.parametrize("kind", ["ranker", "verifier", "mapper", "encoder"])
def test_a_new_plugin_works_with_no_edit(cli, offer, monkeypatch, scenes, kind):
    name = f"my-{kind}"
    assert cli("plugins", "new", name, "--kind", kind).code == 0
    folder = Path(f"crossrank-{name}").resolve()
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(folder / "src")
    offer(project["name"], project["entry-points"]["crossrank"])
    checked = cli("plugins", "check", name)
    assert (checked.code, checked.err) == (0, f"{name} passed every check.\n"), checked.out
    if kind == "encoder":
        assert cli("import", scenes.table, "-o", "d", "--encoder", f"grid+{name}").code == 0
    else:
        assert cli("fit", scenes.dataset, "-o", "m", f"--{kind}", name).code == 0
        assert name in cli("annotate", "m", scenes.dataset, "--format", "csv").out
    if kind == "ranker":
        assert len(next(folder.rglob("ranker.py")).read_text().splitlines()) < 30


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("new My.Ranker", "cannot name a plugin"),
        ("new cca", "already a mapper from crossrank"),
        ("new mine -o .", "exists, so it was left alone"),
        ("install ./absent", "does not exist"),
        ("install -e absent", "does not exist"),
        ("install mine", "Did you mean ./crossrank-mine?"),
        ("install -- --upgrade", "is not a path"),
        ("uninstall plsa", "part of crossrank itself"),
        ("uninstall crossrank", "part of crossrank itself"),
        ("uninstall numpy", "No plugin named 'numpy'"),
        ("check knn:neighbors=3", "Did you mean 'neighbours'?"),
    ],
)
def test_a_mistake_changes_nothing(cli, installer, line, message):
    Path("crossrank-mine").mkdir()
    run = cli("plugins", *line.split())
    assert (run.code, run.err.count("\n"), installer) == (1, 1, [])
    assert message in run.err
    assert list(Path().rglob("*")) == [Path("crossrank-mine")]


def test_a_folder_is_never_looked_up_by_name(cli, installer):
    Path("crossrank-mine").mkdir()
    assert cli("plugins", "install", "crossrank-mine").code == 0
    assert installer[0][-1] == str(Path("crossrank-mine").absolute())


def test_a_broken_plugin_is_named_and_can_be_removed(cli, offer, installer):
    Path("crashing.py").write_text("import absent_module")
    offer("Crashing-Plugin", {"crash": "crashing"})
    listed = cli("plugins", "list")
    assert "plsa" in listed.out
    assert "Crashing-Plugin 2.0 did not load: ModuleNotFoundError" in listed.err
    for name in ("crash", "crashing_plugin"):
        cli("plugins", "uninstall", name)
    assert installer == [("uninstall", "Crashing-Plugin")] * 2


def test_a_plugin_adds_commands(cli, offer):
    Path("extras.py").write_text(HOOKS)
    Path("extras_commands.py").write_text(COMMANDS)
    Path("a.toml").write_text("[greet]\ntimes = 2\n[tools.hello]\nname = 'sea'")
    offer("extras", {"extras": "extras"})
    assert "Say hello." in cli("--help").out
    greeted = cli("greet", "sky", "--config", "a.toml")
    assert greeted.out == "hello skyhello sky\n"
    assert "'fit' from extras is broken: its name is taken by a built-in command" in greeted.err
    assert cli("tools", "hello", "--config", "a.toml").out == "hello sea\n"
    assert "'odd' from extras is broken: typer cannot run it" in cli("odd").err
    assert cli("plugins", "check", "greet").code == 0
    failed = cli("plugins", "check", "odd", "--format", "json")
    assert (failed.code, json.loads(failed.out)[0]["passed"]) == (1, False)
    assert "odd failed 1 of 1 checks" in failed.err


def test_a_plugins_command_is_imported_only_to_run_it(offer):
    Path("slow.py").write_text(
        HOOKS.replace("extras_commands", "slow_commands").partition('    register("tools"')[0]
    )
    Path("slow_commands.py").write_text(COMMANDS + "print('imported')")
    offer("slow", {"slow": "slow"})
    for line, imported in ((["--help"], False), (["greet", "sky"], True)):
        run = subprocess.run(
            [sys.executable, "-m", "crossrank.cli", *line], capture_output=True, check=True
        )
        assert b"hello" in run.stdout
        assert (b"imported" in run.stdout) == imported
