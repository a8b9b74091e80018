"""The manual's examples run: page by page, in order, in an empty folder.

A block is written to a file if its first line names one, and skipped if its fence says `fragment`.
"""

import contextlib
import re
import shlex
import shutil
import tomllib

import pytest

from tests.support import ROOT, cli, public_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)( fragment)?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DOWNLOADS = {"tutorial.md": ["data/wild/GSE14520-GPL571_series_matrix.txt.gz"]}


def examples(page):
    return [(language, text) for language, fragment, text in BLOCK.findall(page.read_text()) if not fragment]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    for name in DOWNLOADS.get(page.name, []):
        shutil.copy(public_file(name), tmp_path)
    names = {"__name__": "__main__"}
    for language, text in examples(page):
        if file := re.match(r"# (\S+\.(toml|py))\n", text):
            (tmp_path / file[1]).write_text(text)
        elif language == "python":
            with contextlib.chdir(tmp_path):
                exec(compile(text, page.name, "exec"), names)
        elif language == "toml":
            tomllib.loads(text)
        elif language == "console":
            for command in re.findall(r"^\$ gridsearch (.*)$", text, re.MULTILINE):
                done = cli(*shlex.split(command, comments=True), cwd=tmp_path)
                assert done.exit_code == 0, f"{command}\n{done.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
