"""The one table that ties recruiters' ids and browsers to participants, and how to leave it."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cocog_run.session.log import file_stem, participant_id
from cocog_run.session.roster import find_sessions, log_files, log_name
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import check_format, digest

FORMAT, VERSION = "cocog-people", 1
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS people (
    participant TEXT PRIMARY KEY COLLATE NOCASE,
    recruited TEXT UNIQUE COLLATE NOCASE,
    tab TEXT NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS browsers (hash TEXT PRIMARY KEY, participant TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS study (secret TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Person(NamedTuple):
    """`recruited` is the recruiter's id, and `tab` the hash of the tab that may answer."""

    participant: str
    recruited: str | None = None
    tab: str = ""
    forgotten: bool = False


def pseudonym(browser: str) -> str:
    return f"web-{digest('pseudonym', browser)[:10]}"


class People:
    """`private/people.sqlite` of a study. Reading it does not create it."""

    def __init__(self, study: Path) -> None:
        self.path = study / "private" / "people.sqlite"

    def secret(self) -> str:
        """The study's own secret, which is drawn when it is first needed."""
        with self._open() as tables:
            insert = "INSERT INTO study SELECT ? WHERE NOT EXISTS (SELECT * FROM study)"
            tables.execute(insert, [secrets.token_hex(16)])
            return tables.execute("SELECT secret FROM study").fetchone()[0]

    def everyone(self) -> list[Person]:
        return self._select("1")

    def recruited(self, name: str) -> Person | None:
        return next(iter(self._select("recruited = ?", name)), None)

    def called(self, participant: str) -> Person | None:
        return next(iter(self._select("participant = ?", participant)), None)

    def using(self, browser: str) -> Person | None:
        known = "participant IN (SELECT participant FROM browsers WHERE hash = ?)"
        return next(iter(self._select(known, digest(browser))), None)

    def note(self, person: Person, browser: str) -> None:
        """Add a person or change their tab, and tie the browser to them."""
        with self._open() as tables:
            upsert = "INSERT INTO people VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET tab = ?"
            tables.execute(upsert, [*person, person.tab])
            tie = "INSERT OR REPLACE INTO browsers VALUES (?, ?)"
            tables.execute(tie, [digest(browser), person.participant])

    def erase(self, participant: str) -> None:
        """Keep only that this participant withdrew, so that their answers are not taken again."""
        with self._open() as tables:
            erase = "UPDATE people SET recruited = NULL, tab = '', forgotten = 1"
            tables.execute(f"{erase} WHERE participant = ?", [participant])

    def _select(self, condition: str, *values: str) -> list[Person]:
        if not self.path.exists():
            return []
        with self._open() as tables:
            rows = tables.execute(f"SELECT * FROM people WHERE {condition}", values)
            return [Person(*row) for row in rows]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as tables, tables:
                [version] = tables.execute("PRAGMA user_version").fetchone()
                check_format({"format": FORMAT, "version": version}, FORMAT, VERSION, self.path)
                if not version:
                    tables.executescript(_TABLES)
                tables.execute("PRAGMA secure_delete = ON")
                yield tables
        except sqlite3.Error as error:
            raise CocogError(
                f"{self.path} cannot be used ({error}). Check the free space, or restore the file "
                "from a copy."
            ) from None


def forget(study: Path, name: str) -> tuple[str, list[Path]]:
    """Delete the logs and the recruiter's id of a person, who is named by either of their ids.

    Returns their id in the study, and the logs that were deleted.
    """
    people, name, folder = People(study), participant_id(name), study / "sessions"
    person = people.recruited(name) or people.called(name)
    participant = person.participant if person else name
    stem = f"{file_stem(participant, simulated=False)}_visit"
    logs = {path for path in log_files(folder) if log_name(path).startswith(stem)}
    for session in find_sessions(folder).sessions:
        if session.header.participant.casefold() == participant.casefold():
            logs |= set(session.logs)
    if not (person or logs):
        raise CocogError(f'Nobody has the id {name!r}. See the ids with: cocog status "{study}"')
    for path in logs:
        path.unlink()
    if person:
        people.erase(participant)
    return participant, sorted(logs)
