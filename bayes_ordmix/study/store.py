"""A study's outcomes on disk: one SQLite file, to which each is committed as it arrives."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bayes_ordmix.errors import InputError
from bayes_ordmix.study.design import Design
from bayes_ordmix.study.replicate import FAILED, Key, Outcome

FILE_NAME = "study.sqlite"
SCHEMA = """
CREATE TABLE IF NOT EXISTS design (id INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS outcomes (
    cell TEXT, repetition INTEGER, estimator TEXT, status TEXT, message TEXT, measures TEXT,
    PRIMARY KEY (cell, repetition, estimator)
);
"""


class Store:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection, self._folder = connection, folder

    def design(self) -> Design | None:
        row = self._connection.execute("SELECT json FROM design").fetchone()
        return Design(**json.loads(row[0])) if row else None

    def adopt(self, design: Design) -> None:
        """Record the design, unless the folder holds the results of another."""
        self._connection.executescript(SCHEMA)
        earlier = self.design()
        if earlier and (changed := design.differences(earlier)):
            raise InputError(
                f"{self._folder} holds a study that differs in: {', '.join(changed)}. "
                "Write to another folder, or restore the design to resume it."
            )
        if not earlier or design.repetitions > earlier.repetitions:
            self._connection.execute("REPLACE INTO design VALUES (0, ?)", [json.dumps(design.to_dict())])

    def add(self, outcome: Outcome) -> None:
        row = (*outcome.key, outcome.status, outcome.message, json.dumps(outcome.measures))
        self._connection.execute("INSERT OR IGNORE INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", row)

    def forget_failures(self) -> None:
        self._connection.execute("DELETE FROM outcomes WHERE status = ?", [FAILED])

    def finished(self, repetitions: int) -> set[Key]:
        query = "SELECT cell, repetition, estimator FROM outcomes WHERE repetition < ?"
        return set(self._connection.execute(query, [repetitions]))

    def outcomes(self) -> Iterator[Outcome]:
        for row in self._connection.execute("SELECT * FROM outcomes"):
            yield Outcome(row[:3], row[3], row[4], json.loads(row[5]))


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = folder / FILE_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from error
    try:
        with closing(sqlite3.connect(path, autocommit=True)) as connection:
            yield Store(connection, folder)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use {path}: {error}. Restore it, or choose another folder.") from error
