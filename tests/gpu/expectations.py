"""Assertions on reports."""

import re
from pathlib import Path
from typing import NamedTuple

EXIT_FINDING = 66
PYTORCH_NOTE = "PyTorch kept its allocator, and each tensor was a buffer of its own."


class Line(NamedTuple):
    file: str
    number: int


def line_of(source, fragment):
    """The one line of code in a source file that holds the fragment."""
    numbers = [
        number
        for number, text in enumerate(source.read_text().splitlines(), 1)
        if fragment in text and not text.startswith(("#", "/*", " *"))
    ]
    assert len(numbers) == 1, f"{fragment!r} is on lines {numbers} of {source}"
    return Line(source.name, numbers[0])


def lines(trace, language="python"):
    """A trace's frames, innermost first."""
    frames = (trace or {}).get(language, [])
    return [Line(Path(frame["file"]).name, frame.get("line")) for frame in frames if "file" in frame]


def assert_at(trace, line):
    """The trace's innermost Python frame in that file is on that line."""
    own = [frame for frame in lines(trace) if frame.file == line.file]
    assert own[:1] == [line], f"expected {line}, got {lines(trace)}"


def prose(finding):
    return "\n".join(finding["facts"] + finding["notes"] + finding["next"])


def headlines(findings):
    return [(each["kind"], each.get("kernel", {}).get("short_name"), each["facts"]) for each in findings]


def assert_cause(outcome, kind, kernel=None, access=None, size=None):
    """The first finding is an error of this kind, which the user saw and which failed the job. Returns it."""
    assert outcome.findings, f"no finding\n{outcome.job.summary}"
    finding = outcome.findings[0]
    assert (finding["kind"], finding["severity"]) == (kind, "error"), headlines(outcome.findings)
    if kernel:
        assert kernel in finding.get("kernel", {}).get("name", ""), headlines(outcome.findings)
    if access:
        assert finding.get("access") == access
    if size:
        assert finding.get("buffer", {}).get("size") == size
    assert "SUMMARY: cufence:" in outcome.job.stderr, outcome.job.summary
    assert outcome.job.status != 0
    return finding


def assert_silent(outcome):
    """The job ran well and cufence, which did watch it, found nothing."""
    assert not outcome.findings, headlines(outcome.findings)
    assert outcome.job.status == 0, outcome.job.summary
    assert "SUMMARY: cufence:" not in outcome.job.stderr, outcome.job.summary
    assert not outcome.report["partial"]
    assert any(outcome.report["coverage"].values())


def assert_right_values(job):
    """The examples print their results as "name (should be X): Y"."""
    pairs = re.findall(r"\(should be (\S+)\): (\S+)", job.stdout)
    assert pairs and all(right == value for right, value in pairs), job.summary


def notes_with(outcome, fragment: str) -> list:
    return [note for note in outcome.report["notes"] if fragment in note]
