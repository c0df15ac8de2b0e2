import re
import textwrap

from crossrank.core import hooks
from crossrank.registry.building import choose
from crossrank.registry.discovery import installed
from crossrank.testing import checks_for
from tests.reference import PAGE, page

PLUGINS = (PAGE.parent / "plugins.md").read_text("utf-8")


def test_the_command_reference_is_current():
    assert PAGE.read_text("utf-8") == page(), "Run: python -m tests.reference"


def test_the_tutorial_quotes_its_example():
    quotes = re.findall(r"^```\w+ from=(\S+)\n(.*?)^```", PLUGINS, re.DOTALL | re.MULTILINE)
    assert quotes
    for path, code in quotes:
        source = (PAGE.parent / path).read_text("utf-8")
        assert code in source or textwrap.indent(code, "    ") in source


def test_every_hook_and_check_is_documented():
    plugins = {"mapper": "cca", "verifier": "elm", "encoder": "grid", "reader": "csv"}
    settings = [choose(installed(), *plugin).settings for plugin in plugins.items()]
    names = {check.name for plugin in settings for check in checks_for(plugin)}
    names |= {name for name in vars(hooks) if name.startswith("register_")}
    assert not [name for name in names if name not in PLUGINS]
