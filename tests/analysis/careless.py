"""What befalls a run: signals, rivals, odd file systems, and damage to its files.

Commands run in forks of this process, so that they are real processes and yet start at once.
"""

import errno
import fcntl
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import traceback
import warnings
from pathlib import Path

import tqdm
import xarray as xr

import analysis
from analysis.cli import main

_HANG_SECONDS = 120


class Fork:
    """A command or a function in a process of its own, where ``changes`` are called first."""

    def __init__(self, command, *changes):
        self._said = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.pid = os.fork()
        if self.pid == 0:
            self._be(command, changes)

    def _be(self, command, changes):
        status = 70
        try:
            sys.stdout = sys.stderr = self._said
            sys.unraisablehook = sys.__unraisablehook__
            logging.root.handlers.clear()
            tqdm.tqdm.set_lock(threading.RLock())  # a killed fork would keep the shared one
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.alarm(_HANG_SECONDS)
            for change in changes:
                change()
            status = (command() or 0) if callable(command) else main(list(map(str, command)))
        except KeyboardInterrupt:  # as the command was ending
            status = 128 + signal.SIGINT
        except BaseException:
            traceback.print_exc()
        finally:
            try:
                self._said.flush()
            finally:
                os._exit(status)

    def wait(self):
        """Its status, which is minus the signal that ended it, and all that it said."""
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with self._said:
            self._said.seek(0)
            said = self._said.read()
        assert status not in (70, -signal.SIGALRM, -signal.SIGSEGV, -signal.SIGABRT), (status, said)
        return status, said

    def finish(self, status=0):
        found, said = self.wait()
        assert found == status and "Traceback" not in said, (found, said)
        return said


class Paused(Fork):
    """A command that waits for ``resume`` at the first file operation that ``moment`` picks."""

    def __init__(self, command, moment, *changes):
        (hear, tell), (gate, self._release) = os.pipe(), os.pipe()

        def pause():
            os.write(tell, b".")
            os.read(gate, 1)

        super().__init__(command, at(moment, pause), *changes)
        os.close(tell)
        os.close(gate)
        is_paused = os.read(hear, 1)
        os.close(hear)
        assert is_paused, self.wait()

    def resume(self):
        os.write(self._release, b".")
        os.close(self._release)
        return self


def at(moment, action):
    """A change: ``action`` precedes the first file operation that meets ``moment(event, path)``."""
    waiting = [action]

    def hook(event, arguments):
        is_on_file = event in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir")
        if waiting and is_on_file and moment(event, str(arguments[0])):
            waiting.pop()()

    return lambda: sys.addaudithook(hook)


def touching(part, event=None, skipped=0):
    """A moment: an operation on a path that contains ``part``, after ``skipped`` such."""
    count = iter(range(sys.maxsize))
    return lambda found, path: part in path and event in (None, found) and next(count) == skipped


def after(first, then):
    """A moment: ``then``, counted from ``first``."""
    started = []

    def moment(event, path):
        if not started and first(event, path):
            started.append(True)
        return bool(started) and then(event, path)

    return moment


def send(number):
    return lambda: os.kill(os.getpid(), number)


def saving_often():
    """A change: progress is saved after every few images."""
    from analysis.recording import job
    from analysis.running import runner
    from analysis.scan.search import Scan

    runner.SAVE_SECONDS, Scan.batch, job._rows_at_once = 0, 2, lambda row_bytes: 2


def no_locks(code=errno.ENOSYS):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    def change():
        fcntl.flock = fcntl.lockf = fail

    return change


def local_locks():
    """A change: no other process's lock is seen, as from another node under Lustre's localflock."""
    fcntl.flock = fcntl.lockf = lambda *_: None


def another_node():
    """A change."""
    local_locks()
    socket.gethostname = lambda: "another-node"


def smb_share():
    """A change: `flock` is mandatory, so no other descriptor may use a file while it is locked."""
    flock, holders = fcntl.flock, []

    def locking(file, operation):
        flock(file, operation)
        holders.append(file)

    def hook(event, arguments):
        if event == "open" and any(not f.closed and f.name == str(arguments[0]) for f in holders):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(arguments[0]))

    fcntl.flock = locking
    sys.addaudithook(hook)


def read_only(folder):
    """A change that holds for root too, unlike a folder's permissions."""

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
        if (writes or changes) and os.path.abspath(str(arguments[0])).startswith(str(folder)):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(arguments[0]))

    return lambda: sys.addaudithook(hook)


def overwrite(path, start, content):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(content[: os.path.getsize(path) - start])


def zero(path, start=None, length=512):
    """By default, a sector in the middle."""
    middle = os.path.getsize(path) // 2 // 512 * 512
    overwrite(path, middle if start is None else start, bytes(length))


def cut(path):
    os.truncate(path, os.path.getsize(path) // 2)


def files_in(folder):
    """Those that a user sees."""
    paths = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)) for path in paths}


def assert_same_result(path, expected):
    xr.testing.assert_identical(analysis.load(path), analysis.load(expected))
