"""A progress bar that moves through the stages of a job."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.progress import Progress as RichProgress


class Progress:
    """A bar on standard error that is cleared at the end; silent unless `shown`. Safe across threads."""

    def __init__(self, shown: bool) -> None:
        columns = (
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(compact=True),
            TextColumn("left"),
        )
        self._bar = RichProgress(*columns, console=Console(stderr=True), transient=True) if shown else None
        if self._bar:
            self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def stage(self, name: str, steps: int = 1, done: int = 0) -> None:
        """Begin a stage or, with some steps `done`, revise its length; the time left follows its pace."""
        if self._bar and done and self._bar.tasks[0].description == name:
            self._bar.tasks[0].total = steps  # `update` would forget the pace
        elif self._bar:
            self._bar.reset(self._task, description=name, total=steps, completed=done)

    def advance(self) -> None:
        if self._bar:
            self._bar.advance(self._task)
