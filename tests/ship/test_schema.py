"""Reports of every source follow docs/json-schema.json."""

import json

import jsonschema
import pytest
from places import EXAMPLES, ROOT

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/json-schema.json").read_text()))
BUGS = {file.stem for file in (ROOT / "examples/driver").glob("*.c")} - {"support", "spin", "unwritten_index"}
LOGS = sorted((ROOT / "tests/logs/samples").glob("*.log"))
DUMPS = sorted((ROOT / "tests/core/data").glob("*.core.zst"))


def report_on(run, path):
    report = json.loads(run("cufence", "report", "--json", path, status=None).stdout)
    SCHEMA.validate(report)
    return report


@pytest.mark.parametrize("name", sorted(BUGS))
def test_journal(run, monkeypatch, name):
    monkeypatch.setenv("CUFENCE_SIM_DEVICES", "8")
    run("cufence", "run", "--leaks", "on", "--", EXAMPLES / name, status=None)
    assert report_on(run, "cufence-logs")["findings"]


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        (["unwritten_index"], ["uninitialized"]),
        (["unwritten_index", "correct"], []),
        (["write_before_start"], ["out-of-bounds"]),
    ],
    ids=["uninitialized", "nothing", "confirmed"],
)
def test_hunt(run, tmp_path, words, kinds):
    run("cufence", "hunt", "--dir", tmp_path, "--", EXAMPLES / words[0], *words[1:], status=len(kinds))
    report = json.loads((tmp_path / "hunt.json").read_text())
    SCHEMA.validate(report)
    assert [finding["kind"] for finding in report["findings"]] == kinds


@pytest.mark.parametrize("path", LOGS, ids=lambda path: path.name)
def test_log(run, path):
    report_on(run, path)


@pytest.mark.parametrize("path", DUMPS, ids=lambda path: path.name)
def test_dump(run, path):
    run("zstd", "-d", path, "-o", "dump")
    assert report_on(run, "dump")["findings"]


@pytest.mark.parametrize("change", [{"kind": "odd"}, {"address": 4096}, {"buffer": {"size": "1"}}])
def test_a_wrong_report_is_refused(run, change):
    report = report_on(run, ROOT / "tests/logs/samples/memcheck.log")
    report["findings"][0].update(change)
    assert not SCHEMA.is_valid(report)
