"""Native runs that several tests compare with, and that only the first of them pays for."""

import fcntl
import json


class SharedRuns:
    """The folder is the same for all workers, and for both passes of run.sh."""

    def __init__(self, folder):
        self.folder = folder

    def output(self, name, start):
        """The output of the process that start() returns. A failure is shared too."""
        record = self.folder / f"{name}.json"
        with (self.folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not record.exists():
                process = start().wait()
                record.write_text(json.dumps([process.status, process.stdout, process.summary]))
            status, stdout, summary = json.loads(record.read_text())
        assert status == 0, f"the job fails without cufence\n{summary}"
        return stdout
