"""The folder that ``fit --out`` fills, and the rules that keep earlier files safe."""

import hashlib
import os
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..files import copy_permissions, draft_folder
from .signals import stop_signals

RECORD = ".bayes-ordmix.sha256"  # a checksum and a name for each file of the last run


def refuse_to_replace(source: Path, outputs: Iterable[Path]) -> None:
    """Raise if writing these outputs would overwrite an input."""
    if any(output.exists() and source.exists() and output.samefile(source) for output in outputs):
        raise InputError(f"The results would replace the input {str(source)!r}. Choose another --out.")


class ResultFolder:
    """A folder that holds the results of one run, beside any files of the user's own.

    A file is the last run's only while it is as that run wrote it. No other file is ever removed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()

    def check(self, source: Path, names: Iterable[str]) -> None:
        """Raise unless files of these names can be written without harm to the input."""
        try:
            with self._draft():
                pass
        except OSError as error:
            raise InputError(
                f"Cannot write to the folder {str(self.path)!r} ({error.strerror}). Choose another --out."
            ) from error
        refuse_to_replace(source, [*(self.path / name for name in names), *self._last_run()])

    def save_early(self, name: str, write: Callable[[Path], None]) -> Path:
        """Write one file of an unfinished run, until `replacing` supersedes it, and return its path.

        Beside earlier results, which stay, it is named ``STEM.unfinished.SUFFIX``.
        """
        final = target = self.path / name
        if self._last_run() or os.path.lexists(final):
            target = final.with_stem(f"{final.stem}.unfinished")
        with self._draft() as draft:
            write(draft / target.name)
            copy_permissions(final, draft / target.name)
            self._move_in(draft, keep_last_run=True)
        return target

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files take the place of the last run's if the block finishes."""
        with self._draft() as draft:
            yield draft
            self._move_in(draft, keep_last_run=False)

    def _move_in(self, draft: Path, *, keep_last_run: bool) -> None:
        files, last_run = sorted(draft.iterdir()), self._last_run()
        others = sorted(last_run - {self.path / file.name for file in files})
        kept, stale = (others, []) if keep_last_run else ([], others)
        (draft / RECORD).write_text("".join(f"{_record(file)}\n" for file in files + kept), encoding="utf-8")
        for file in draft.iterdir():
            copy_permissions(self.path / file.name, file)
        with stop_signals(signal.SIG_IGN):  # a few renames, which must not be left half done
            self.path.mkdir(parents=True, exist_ok=True)
            for file in files:
                target = self.path / file.name
                if os.path.lexists(target) and target not in last_run:
                    _set_aside(target)
                file.replace(target)
            for file in stale:
                file.unlink()
            (draft / RECORD).replace(self.path / RECORD)

    def _draft(self) -> AbstractContextManager[Path]:
        """A hidden folder on the results' file system, so that moving a file is a rename."""
        place = self.path.absolute()
        nearest = next(folder for folder in (place, *place.parents) if os.path.lexists(folder))
        return draft_folder(nearest, self.path)

    def _last_run(self) -> set[Path]:
        record = self.path / RECORD
        lines = record.read_text(encoding="utf-8").splitlines() if record.is_file() else []
        files = {self.path / Path(line.partition("  ")[2]).name: line for line in lines}
        return {file for file, line in files.items() if file.is_file() and _record(file) == line}


def _record(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {file.name}"


def _set_aside(file: Path) -> None:
    names = (file.with_stem(f"{file.stem}.kept-{number}") for number in count(1))
    kept = file.rename(next(name for name in names if not os.path.lexists(name)))
    warnings.warn(
        f"{str(file)!r} was not as the last run left it, and is kept as {kept.name!r}.", stacklevel=1
    )
