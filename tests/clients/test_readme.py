"""Runs the README's own commands, in order, from a copy of the checkout's examples."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PATIENCE = 300


@pytest.fixture
def readme(root):
    return (root / "README.md").read_text()


def blocks(readme, language):
    return re.findall(rf"^```{language}\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)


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


def test_its_commands_lead_from_a_clone_to_a_received_alert(readme, root, binary, tmp_path, free_port, monkeypatch):
    start, *steps = blocks(readme, "sh")
    # The binary under test stands in for the one that `make install` builds, and ports are the test's own.
    start = re.sub(r"^make ", "make --dry-run ", start, flags=re.MULTILINE)
    steps += [f"PYTHONPATH=clients/python/src python3 - <<'END'\n{code}END" for code in blocks(readme, "python")]
    steps = "\n".join(steps).replace("9000", str(free_port))
    for name in ("Makefile", "examples", "clients", "tests"):
        (tmp_path / name).symlink_to(root / name)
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
                for line in "".join(blocks(readme, "text")).splitlines():
                    wait_for_text(line.strip(), second)
    assert "open the trade" in second.read_text()


def test_its_links_lead_somewhere_and_its_table_has_every_page(readme, root):
    links = {Path(link) for link in re.findall(r"\]\((?!https?:)([^)#]+)", readme)}
    assert [link for link in links if not (root / link).exists()] == []
    assert {page.relative_to(root) for page in root.glob("docs/*.md")} <= links
