"""The manual is true: its examples run, page by page in an empty folder, and print what it shows.

A block is written to a file if its first line names one, and only parsed if its fence says `fragment`. The lines of a
`text` block that follows an example at once are lines of that example's output.
"""

import ast
import contextlib
import io
import re
import shlex
import shutil
import tomllib
from typing import NamedTuple

import pytest

from gridsearch import Experiment
from gridsearch.cli import commands
from tests.support import ROOT, cli, public_file
from tools.reference import with_current_tables

GUIDES = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *GUIDES]
BLOCK = re.compile(r"^```(\w+)( fragment)?\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
DOWNLOADS = {
    "tutorial.md": ["data/wild/GSE14520-GPL571_series_matrix.txt.gz"],
    "tutorial-cohorts.md": [
        f"data/cohorts/breast/{cohort}.{part}"
        for cohort in ("vdxs", "nkis", "tcga")
        for part in ("expr.csv.gz", "clin.csv", "annot.csv")
    ],
}
SMALLEST_EXPERIMENT = {"datasets": ["alon"], "selectors": ["snr"], "classifiers": ["knn"]}


class Block(NamedTuple):
    language: str
    fragment: str
    text: str
    shown: str


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return [Block(*parts) for parts in BLOCK.findall(read(page))]


def examples(page):
    return [block for block in blocks(page) if block.language in ("python", "console") and not block.fragment]


def command_lines(text):
    lines = re.findall(r"^\w*\$ gridsearch (.*)$", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def plain_lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def run_block(block, folder, names):
    """Run a block, and give what it printed."""
    if file := re.match(r"# (\S+\.(toml|py))\n", block.text):
        (folder / file[1]).write_text(block.text, encoding="utf-8")
        return ""
    printed = io.StringIO()
    if block.language == "python":
        with contextlib.chdir(folder), contextlib.redirect_stdout(printed):
            exec(block.text, names)
    elif block.language == "console":
        for arguments in command_lines(block.text):
            done = cli(*arguments, cwd=folder)
            assert done.exit_code == 0, f"{arguments}\n{done.output}"
            printed.write(done.output)
    return printed.getvalue()


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    for name in DOWNLOADS.get(page.name, []):
        shutil.copy(public_file(name), tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page):
        if not block.fragment:
            printed = run_block(block, tmp_path, names)
            assert [line for line in plain_lines(block.shown) if line not in plain_lines(printed)] == [], printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_fragments_have_real_syntax_keys_and_options(page):
    for block in blocks(page):
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "toml":
            Experiment(**SMALLEST_EXPERIMENT | tomllib.loads(block.text))
        elif block.language == "console":
            for name, *arguments in command_lines(block.text):
                known = {option for parameter in commands.commands[name].params for option in parameter.opts}
                known |= {option for parameter in commands.commands[name].params for option in parameter.secondary_opts}
                assert {argument for argument in arguments if argument.startswith("-")} <= known


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)", BLOCK.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in GUIDES if f"(docs/{page.name})" not in read(ROOT / "README.md")] == []


def test_generated_tables_are_current():
    assert [page.name for page in GUIDES if with_current_tables(read(page)) != read(page)] == [], "Run `make docs`."
