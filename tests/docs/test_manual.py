"""The manual's examples, as it prints them.

A `console` block is run and its output compared, in a folder with the files that the pages speak of. `...` stands for
any text. A `pycon` block is a doctest, and the `python` blocks after it are run. Other commands are only parsed.
"""

import doctest
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import COMMANDS, speechapp
from speechapp.formats.runs import read_run
from tests.clips import RECORDINGS, samples_of
from tests.server.conftest import fake, server, uploads  # noqa: F401

ROOT = RECORDINGS.parent
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CLIPS = {"talk.m4a": "visitor", "lectures/1.m4a": "hello", "lectures/2.m4a": "hello"}
NEVER_END = {"dictate", "live", "open", "serve"}
OTHERS_FLAGS = {"--help", "--only-binary", "--platform", "--task"}


def blocks(page, *kinds):
    found = BLOCK.findall(PAGES[page].read_text("utf-8"))
    return [textwrap.dedent(text) for kind, text in found if kind in kinds]


def prose(path):
    return BLOCK.sub("", path.read_text("utf-8"))


def arguments_of(line):
    """Those of `speechapp` in a line of shell, if it runs that."""
    found = re.search(r"(?:^|\$ |\| )speechapp(?![.:/\w-])(.*?)(?: [>|].*)?$", line)
    return found and shlex.split(found[1], comments=True)


def transcripts(page):
    """Each command of the page that ends by itself and needs no other file, with what it prints."""
    for block in blocks(page, "console"):
        for line, printed in re.findall(r"^(\$ .*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            if (arguments := arguments_of(line)) and arguments[0] not in NEVER_END:
                yield arguments, printed


def all_flags(command):
    names = command.list_commands(None) if isinstance(command, click.Group) else ()
    inner = (command.get_command(None, name) for name in names)
    return {flag for each in command.params for flag in each.opts + each.secondary_opts}.union(*map(all_flags, inner))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("sample"), tmp_path / "sample")
    monkeypatch.chdir(tmp_path / "sample")
    monkeypatch.setattr("speechapp.jobs.search_index.database.cache_folder", lambda: tmp_path / "cache")
    for name, clip in CLIPS.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(RECORDINGS / f"{clip}.flac", name)


@pytest.mark.parametrize("page", [page for page in PAGES if any(transcripts(page))])
def test_commands_print_what_the_page_shows(page, folder, parakeet):
    def rough(text):
        """Times differ by a frame or so from one kind of CPU to another."""
        return re.sub(r"(?<=:\d\d)[,.]\d{3}", "", re.sub(r"^(Loading|Aligning).*\n", "", text, flags=re.MULTILINE))

    for arguments, printed in transcripts(page):
        result = CliRunner().invoke(speechapp, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        is_as_shown = doctest.OutputChecker().check_output(rough(printed), rough(result.output), doctest.ELLIPSIS)
        assert is_as_shown, result.output


@pytest.mark.parametrize("page", PAGES)
def test_every_command_line_parses(page):
    lines = "".join(blocks(page, "sh", "console")).splitlines() + re.findall(r"`([^`]+)`", prose(PAGES[page]))
    for arguments in filter(None, map(arguments_of, lines)):
        command, rest = speechapp, ["live", *arguments] if arguments[0].startswith("-") else arguments
        while isinstance(command, click.Group) and rest:
            command, rest = command.get_command(None, rest[0]), rest[1:]
            assert command, arguments
        _, extra, _ = command.make_parser(click.Context(command)).parse_args(rest)
        assert not extra, arguments


@pytest.mark.parametrize("page", PAGES)
def test_every_flag_that_is_named_exists(page):
    named = set(re.findall(r"(?<=[` ])--[a-z][a-z-]*[a-z]\b(?!_)", " ".join(re.findall("`[^`]+`", prose(PAGES[page])))))
    benchmarks = "".join(path.read_text("utf-8") for path in ROOT.glob("benchmarks/*.py"))
    assert {flag for flag in named - all_flags(speechapp) - OTHERS_FLAGS if f'"{flag}"' not in benchmarks} == set()


def test_every_command_and_page_is_in_the_manual():
    manual = "".join(path.read_text("utf-8") for path in PAGES.values() if path.name != "CHANGELOG.md")
    assert [name for name in COMMANDS if not re.search(f"speechapp {name}|`{name}", manual)] == []
    assert [page for page in PAGES if page not in prose(PAGES["README.md"])] == ["README.md"]


@pytest.mark.parametrize("path", [*PAGES.values(), *sorted(ROOT.glob("assets/*.md"))], ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path)):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], name


def test_the_python_page_runs(folder, parakeet):
    [session] = blocks("python.md", "pycon")
    example = doctest.DocTestParser().get_doctest(session, {}, "python.md", None, 0)
    assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
    names = example.globs | {"blocks": np.array_split(samples_of("hello"), 4)}
    for block in blocks("python.md", "python"):
        exec(block, names)
    assert Path("out/talk.txt").read_text().startswith("[00:00] Sorry to be late")
    assert (names["aligned"].text, names["segment"].text[:12]) == ("Sorry to be late!", "Good morning")


def test_the_server_pages_client_is_answered(folder, server, fake):  # noqa: F811
    [block] = blocks("server.md", "python")
    exec(block.replace("http://127.0.0.1:8000", server.url), {})
    assert "Dinah" in fake.scripted.opened[-1].hints


def test_the_examples_of_stored_formats_can_be_read(tmp_path):
    (tmp_path / "a.json").write_text(blocks("formats.md", "json")[0])
    assert Transcript.load(tmp_path / "a.json").segments[0].speaker == "Ann"
    header, _ = read_run([blocks("storage.md", "json")[0].encode()], "run")
    assert header.model == "auto"
