"""Reads the examples in the manual's pages, so that tests can hold them to what really happens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FILE_NAME = re.compile(r"# (\S+\.yaml)\n")
_AGE = re.compile(r"(?<= )(\d+[hms])+(?=\s|$)")


@dataclass(frozen=True)
class File:
    """A `yaml` block whose first line is a comment with a file's name."""

    name: str
    text: str


@dataclass(frozen=True)
class Command:
    """A line of a `console` block that starts with `$`, and the output that is shown under it."""

    text: str
    shown: str

    def shows(self, output: str) -> bool:
        """`...` stands for any text. Spacing and ages may differ."""
        parts = (re.escape(part.strip()) for part in _plain(self.shown).split("..."))
        return re.fullmatch(".*".join(parts), _plain(output)) is not None


def _plain(text: str) -> str:
    return " ".join(_AGE.sub("AGE", text).split())


def steps_of(page: Path) -> Iterator[File | Command]:
    for language, text in _BLOCK.findall(page.read_text()):
        if language == "console":
            yield from (Command(*found) for found in _COMMAND.findall(text))
        elif language == "yaml" and (name := _FILE_NAME.match(text)):
            yield File(name[1], text)


def blocks_of(page: Path, language: str) -> list[str]:
    return [text for found, text in _BLOCK.findall(page.read_text()) if found == language]


def prose_of(page: Path) -> str:
    """The page without its blocks of code."""
    return _BLOCK.sub("", page.read_text())
