"""Runs the README's own commands, in order, from a copy of the checkout's examples."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time

from support import ROOT

PATIENCE = 300
README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.DOTALL | re.MULTILINE)


@contextlib.contextmanager
def terminal(script, folder, log):
    """A shell, which is interrupted at the end with all that it started."""
    with open(log, "w") as out:
        shell = subprocess.Popen(["bash", "-ec", script], cwd=folder, stdout=out, stderr=out, start_new_session=True)
    try:
        yield shell
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
        shell.wait(PATIENCE)


def wait_for_text(text, log):
    deadline = time.monotonic() + PATIENCE
    while text not in log.read_text():
        assert time.monotonic() < deadline, f"no {text!r} in:\n{log.read_text()}"
        time.sleep(0.1)


def test_its_commands_lead_from_a_clone_to_a_received_alert(binary, tmp_path, free_port, monkeypatch):
    start, *steps = blocks("sh")
    # The binary under test stands in for the one that `make install` builds, and ports are the test's own.
    start = re.sub(r"^make ", "make --dry-run ", start, flags=re.MULTILINE)
    steps += [f"PYTHONPATH=clients/python/src python3 - <<'END'\n{code}END" for code in blocks("python")]
    steps = "\n".join(steps).replace("9000", str(free_port))
    for name in ("Makefile", "examples", "clients", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("PATH", f"{binary.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("EDGEWATCH_LISTEN", "127.0.0.1:0")
    monkeypatch.setenv("EDGEWATCH_DATABASE__TIMEOUT_SECONDS", "60")
    first, second = tmp_path / "first.log", tmp_path / "second.log"
    with tempfile.TemporaryDirectory(prefix="edgewatch-", ignore_cleanup_errors=True) as data:
        monkeypatch.setenv("EDGEWATCH_DATA_DIR", data)
        with terminal(start, tmp_path, first):
            wait_for_text("is listening", first)
            with terminal(steps, tmp_path, second) as shell:
                assert shell.wait(PATIENCE) == 0, second.read_text()
                for line in "".join(blocks("text")).splitlines():
                    wait_for_text(line.strip(), second)
    assert "open the trade" in second.read_text()
