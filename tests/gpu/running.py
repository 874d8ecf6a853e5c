"""Runs a job, natively or under cufence, and leaves all that it did in one folder."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
from machine import CUFENCE, LIBRARY, ROOT

# Only for hangs. The driver starts the processes of all tests one after another, and some tests start dozens.
TIME_LIMIT = float(os.environ.get("CUFENCE_TEST_TIME_LIMIT", "300"))
EXIT_SKIPPED = 77


def python(script, *arguments):
    return [sys.executable, script, *arguments]


def environment(additions):
    """Ours, less what would change how cufence or PyTorch's allocator behaves."""
    unwanted = re.compile(r"CUFENCE_(?!TEST_)|PYTORCH_.*(ALLOC_CONF|CACHING)|CUDA_LAUNCH_BLOCKING|RANK$")
    kept = {name: value for name, value in os.environ.items() if not unwanted.match(name)}
    search = [str(ROOT / "tools/bench"), *filter(None, [kept.get("PYTHONPATH")])]
    return {**kept, "OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(search), **additions}


class Process:
    """A command in a process group of its own. Its files are NAME.command, .stdout, .stderr and .status."""

    def __init__(self, folder, name, command, env=None, cwd=None):
        self.stem = folder / name
        self.status = None
        command = [str(word) for word in command]
        env = {name: str(value) for name, value in (env or {}).items()}
        words = [f"{name}={shlex.quote(value)}" for name, value in env.items()] + [shlex.join(command)]
        self.file("command").write_text(" ".join(words) + "\n")
        self.started = time.monotonic()
        with self.file("stdout").open("w") as stdout, self.file("stderr").open("w") as stderr:
            self.child = subprocess.Popen(
                command,
                env=environment(env),
                cwd=cwd or folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def file(self, suffix):
        return self.stem.with_suffix("." + suffix)

    @property
    def stdout(self):
        return self.file("stdout").read_text(errors="replace")

    @property
    def stderr(self):
        return self.file("stderr").read_text(errors="replace")

    @property
    def summary(self):
        return f"{self.stem.name}: status {self.status}\n{self.stdout[-1000:]}\n{self.stderr[-2500:]}"

    def stop(self):
        if self.child.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def wait(self, runs=1):
        try:
            self.status = self.child.wait(runs * TIME_LIMIT)
        except subprocess.TimeoutExpired:
            self.stop()
            pytest.fail(f"still running after {runs * TIME_LIMIT:g} s\n{self.summary}")
        self.file("status").write_text(f"{self.status} after {time.monotonic() - self.started:.1f} s\n")
        if self.status == EXIT_SKIPPED:
            pytest.skip(f"the job skipped itself: {(self.stdout + self.stderr).strip()[-200:]}")
        return self

    def wait_for(self, stream, pattern, seconds=20):
        """The first match of a pattern in "stdout" or "stderr", as soon as it is there."""
        deadline = time.monotonic() + seconds
        while True:
            ended = self.child.poll() is not None
            match = re.search(pattern, getattr(self, stream))
            if match:
                return match
            assert not ended and time.monotonic() < deadline, f"no {pattern!r} in {stream}\n{self.summary}"
            time.sleep(0.05)


class Outcome:
    """A finished job and the report on its journals."""

    def __init__(self, job, report):
        self.job = job
        self.report = report
        self.findings = report["findings"]


class Runner:
    """One test's processes."""

    def __init__(self, folder):
        self.folder = folder
        self.journals = folder / "journals"
        self.processes = []

    def spawn(self, name, command, env=None, cwd=None):
        self.processes.append(Process(self.folder, name, command, env, cwd))
        return self.processes[-1]

    def start(self, job, *options, env=None):
        return self.spawn("job", [CUFENCE, "run", "--dir", self.journals, *options, "--", *job], env)

    def report(self, path=None, name="report"):
        process = self.spawn(name, [CUFENCE, "report", "--json", path or self.journals]).wait()
        assert process.status in (0, 1), f"{process.summary}\n{self.processes[0].summary}"
        process.file("json").write_text(process.stdout)
        report = json.loads(process.stdout)
        if any(finding["severity"] == "error" for finding in report["findings"]):
            assert process.status == 1
        elif not report["findings"]:
            assert process.status == 0
        return report

    def finish(self, process):
        return Outcome(process.wait(), self.report())

    def run(self, job, *options, env=None):
        return self.finish(self.start(job, *options, env=env))

    def hunt(self, job, *options, env=None):
        process = self.spawn("hunt", [CUFENCE, "hunt", "--dir", self.journals, *options, "--", *job], env)
        process.wait(runs=10)
        assert process.status in (0, 1), process.summary
        return Outcome(process, json.loads((self.journals / "hunt.json").read_text()))

    def preload(self, job):
        return self.finish(self.spawn("job", job, {"LD_PRELOAD": LIBRARY, "CUFENCE_DIR": self.journals}))

    def close(self):
        for process in self.processes:
            process.stop()
