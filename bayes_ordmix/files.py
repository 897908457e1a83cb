"""The way that every file is written: whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import InputError

_DRAFT_PREFIX = ".writing-"


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place and permissions of `path` if the block finishes."""
    path = Path(path).expanduser()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {str(path)!r}. Name a file in a folder that exists.")
    with draft_folder(path.parent, path) as folder:
        draft = folder / path.name
        yield draft
        copy_permissions(path, draft)
        os.replace(draft, path)


@contextmanager
def draft_folder(parent: Path, destination: Path) -> Iterator[Path]:
    """Yield a private, hidden folder in `parent`, and remove it. A failed write there names `destination`."""
    try:
        with TemporaryDirectory(dir=parent, prefix=_DRAFT_PREFIX) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno and (error.filename is None or _DRAFT_PREFIX in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(destination)) from error
        raise


def copy_permissions(earlier: Path, draft: Path) -> None:
    """Open `draft` to those, and only those, who can use `earlier`, if that file exists."""
    if not earlier.is_file():
        return
    wanted = earlier.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # it takes a member to set the group, and root to set the owner
            os.chown(draft, -1, wanted.st_gid)
            os.chown(draft, wanted.st_uid, -1)
    with suppress(OSError):  # some file systems have no permissions to set
        shutil.copystat(earlier, draft)  # with any access control list
        os.utime(draft)
        if draft.stat().st_gid != wanted.st_gid:
            draft.chmod(wanted.st_mode & ~0o070)
