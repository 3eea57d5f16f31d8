import re
import tomllib
from pathlib import Path

import click
import pytest
from examples import blocks

import modrl
from modrl.cli import COMMANDS, cli
from modrl.modules import settings
from modrl.modules.values.tables import settings as tables
from modrl.settings import merge

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    "kind", [settings.Learner, settings.Module, settings.Gating, tables.Learner, tables.Module]
)
def test_the_config_reference_has_every_key(kind):
    text = (ROOT / "docs/config.md").read_text(encoding="utf-8")
    assert [key for key in kind.__struct_fields__ if f"`{key}`" not in text] == []


def test_the_docs_have_every_option():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    flags = [flag for command in commands for option in command.params for flag in option.opts]
    assert [flag for flag in flags if flag.startswith("-") and flag not in text] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs/config.md"], ids=lambda page: page.name)
def test_the_example_configs_train(page):
    config = {}
    for block in blocks(page, "toml"):
        config = merge(config, tomllib.loads(block))
    assert modrl.train(config, steps=1000).updates > 1000
