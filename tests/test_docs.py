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
from modrl.runs.scoring import Result
from modrl.settings import merge
from modrl.storage.header import Header

ROOT = Path(__file__).parents[1]
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]


def missing(page, names):
    """Return the names that a page does not show as code: alone, as a call or as a TOML table."""
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    return [name for name in names if not re.search(rf"`\[?{re.escape(name)}[`(\].]", text)]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_named_paths_exist(page):
    folders = r"(?:\.ci|benchmarks|configs|docs|games|modrl|tests)"
    paths = re.findall(rf"(?<![\w/.-]){folders}/[a-z_][\w./-]*(?<!\.)", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_leads_to_every_page():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS if f"(docs/{page.name})" not in text] == []


def test_the_architecture_has_every_folder():
    folders = [path.parent.relative_to(ROOT).as_posix() for path in ROOT.glob("modrl/*/**/__init__.py")]
    assert missing("architecture", [f"{folder}/" for folder in folders]) == []


@pytest.mark.parametrize(
    ("page", "kind"),
    [
        ("config", modrl.Config),
        ("config", settings.Learner),
        ("config", settings.Module),
        ("config", settings.Gating),
        ("config", tables.Learner),
        ("config", tables.Module),
        ("runs", Header),
    ],
)
def test_the_reference_has_every_key(page, kind):
    assert missing(page, kind.__struct_encode_fields__) == []


def test_the_api_reference_has_every_public_name():
    assert missing("api", [*modrl.__all__, *Result.__dataclass_fields__]) == []


def test_the_agent_has_every_member_that_the_api_reference_lists():
    table = (ROOT / "docs/api.md").read_text(encoding="utf-8").split("| `agent.` |")[1].split("\n\n")[0]
    names = re.findall(r"`(\w+)", " ".join(re.findall(r"^\| (.*?) \|", table, re.M)))
    assert "act" in names
    assert set(names) <= set(dir(modrl.train("paper", steps=0)))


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
    assert modrl.train(config, steps=2000).updates > 1000


@pytest.mark.parametrize(("page", "file"), [("gates", "my_gates.py"), ("values", "hashed.py")])
def test_the_example_extensions_pass_their_checks(page, file, folder):
    *source, check = blocks(ROOT / f"docs/{page}.md", "python")
    (folder / file).write_text("\n".join(source), encoding="utf-8")
    assert "modrl.check_" in check
    exec(check, {})
