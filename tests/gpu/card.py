"""Runs jobs on the real GPU, with and without gpuwhy."""

import contextlib
import json
import os
import pwd
import re
import signal
import subprocess
import tempfile
import threading
from pathlib import Path


def nvidia_smi(query):
    """The rows that `nvidia-smi --query-QUERY` prints, without units."""
    command = ["nvidia-smi", f"--query-{query}", "--format=csv,noheader,nounits"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line.split(", ") for line in lines]


def kernel(report, name):
    found = [entry for entry in report["kernels"] if entry["name"].split("(")[0] == name]
    assert len(found) == 1, f"{name} in {report['kernels']}; notes: {report['notes']}"
    return found[0]


def only_gpu(report):
    assert len(report["gpus"]) == 1, report["notes"]
    return report["gpus"][0]


class Job:
    """A process group with a home of its own, killed if it outlasts its limit."""

    def __init__(self, scratch, command, user=None, limit_s=40, variables=None, files=None):
        test = re.sub(r"\W+", "-", os.environ.get("PYTEST_CURRENT_TEST", "").rpartition("::")[2])
        # Short, since jobs put their sockets here.
        self.folder = Path(tempfile.mkdtemp(prefix=test[-36:], dir=scratch))
        for name, text in (files or {}).items():
            (self.folder / name).write_text(text)
        home = str(self.folder)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")}
        environment.update(variables or {}, HOME=home, TMPDIR=home)
        identity = {}
        if user:
            account = pwd.getpwnam(user)
            os.chown(home, account.pw_uid, account.pw_gid)
            environment.update(USER=user, LOGNAME=user)
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        with (self.folder / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                cwd=home,
                env=environment,
                start_new_session=True,
                **identity,
            )
        self.stdout = ""
        self.status = None
        self.watchdog = threading.Timer(limit_s, self.signal_group, [signal.SIGKILL])
        self.watchdog.start()

    def signal_group(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def wait_until_ready(self):
        assert self.process.stdout.readline() == "ready\n", self.stderr

    def finish(self):
        self.process.stdin.close()
        self.stdout = self.process.stdout.read()
        self.status = self.process.wait()
        self.watchdog.cancel()
        return self

    def close(self):
        if self.status is None:
            self.signal_group(signal.SIGKILL)
            self.finish()
        self.process.stdout.close()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    def report(self, status=0):
        """What `run --report` wrote, once the job has ended with `status`."""
        if self.status is None:
            self.finish()
        assert self.status == status, self.stderr[-2000:]
        assert (self.folder / "report.json").exists(), self.stderr[-2000:]
        return json.loads((self.folder / "report.json").read_text())
