"""Finds the service as the command line does: by arguments, then the environment, then its data folder."""

import os
import sys
from pathlib import Path

from .errors import EdgewatchError, Unreachable


def locate(url: str | None, key: str | None) -> tuple[str, str]:
    url = url or os.environ.get("EDGEWATCH_URL")
    key = key or os.environ.get("EDGEWATCH_KEY") or os.environ.get("EDGEWATCH_ADMIN_KEY")
    if url and key:
        return url, key.strip()
    for folder in data_folders():
        local = published_url(folder)
        # A saved key goes only to the service that saved it.
        if local and (url or local).rstrip("/").replace("//localhost:", "//127.0.0.1:") == local:
            saved = folder / "admin.key"
            if not key and not saved.exists():
                raise EdgewatchError(f"there is no key for {local}; set EDGEWATCH_KEY")
            return local, (key or saved.read_text()).strip()
    if url:
        raise EdgewatchError("there is no key for the service; set EDGEWATCH_KEY")
    raise Unreachable("no service is running here; start `edgewatch serve`, or set EDGEWATCH_URL and EDGEWATCH_KEY")


def data_folders() -> list[Path]:
    """The real service's, then the demo's."""
    if given := os.environ.get("EDGEWATCH_DATA_DIR"):
        return [Path(given), Path(given, "demo")]
    if sys.platform == "darwin":
        home = Path.home() / "Library/Application Support"
    else:
        home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    return [home / "edgewatch", home / "edgewatch-demo"]


def published_url(folder: Path) -> str | None:
    """A service locks the file for as long as it runs. Without the lock, anything may have taken its port."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        with open(folder / "url") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read().strip()
    except OSError:
        pass
    return None
