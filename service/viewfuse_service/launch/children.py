"""Keeps child processes running until told to stop."""

import logging
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from viewfuse_store import processes

STOP_SECONDS = 20
RESTART_SECONDS = 1

log = logging.getLogger("viewfuse.launch")


@dataclass
class Child:
    name: str
    command: list[str]
    environment: dict[str, str] | None = None
    pass_fds: Sequence[int] = ()
    # What it gets if this process is killed outright.
    orphan_signal: int = signal.SIGKILL
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            # Logs go to standard error; Celery's chatter here must not mix with a command's results.
            stdout=subprocess.DEVNULL,
            pass_fds=self.pass_fds,
            # Ctrl-C then reaches this process alone, which stops the others in order.
            start_new_session=True,
            preexec_fn=processes.on_parent_death(self.orphan_signal),
        )


@contextmanager
def running(*children: Child) -> Iterator[list[Child]]:
    started: list[Child] = []
    try:
        for child in children:
            child.start()
            started.append(child)
        yield started
    finally:
        for child in started:
            child.process.terminate()
        for child in started:
            try:
                child.process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.process.kill()
                child.process.wait()


def keep_alive(children: Sequence[Child]) -> None:
    """Restart whichever dies. It ends only by an exception, such as the one `exit_on_signals` raises."""
    while True:
        for child in children:
            if child.process.poll() is not None and time.monotonic() - child.started > RESTART_SECONDS:
                log.warning("%s exited with %s; starting it again", child.name, child.process.returncode)
                child.start()
        time.sleep(0.1)


def exit_on_signals(status: int = 0) -> None:
    """Have a request to stop unwind the stack, so that every `running` block stops its children."""
    signals = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(status)

    for number in signals:
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
            signal.signal(number, stop)
