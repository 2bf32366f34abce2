"""The sessions in a folder, put together from their logs, wherever those were recorded."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from cocog_run.session.log import Contents, Header, read_contents, read_header
from cocog_stim.core.errors import CocogError, listing


@dataclass(frozen=True)
class Visit:
    """One visit of one participant: the header of each of its logs, oldest first."""

    logs: dict[Path, Header]

    @property
    def header(self) -> Header:
        return next(iter(self.logs.values()))

    def read(self) -> Contents:
        """All answers, in order. A log that was copied twice counts once."""
        answers: dict = {}
        events, times = [], []
        runs: dict[int, Header] = {}
        for path, run in self.logs.items():
            contents = read_contents(path)
            events += contents.events
            times += contents.times
            for number, answer in contents.answers.items():
                runs.setdefault(number, run)
                if answers.setdefault(number, answer) != answer:
                    raise CocogError(
                        f"Trial {number} of participant {self.header.participant!r} was answered "
                        f"twice, as the session went on at two computers: {listing(self.logs)}. "
                        "Move the logs that should not count out of the sessions folder."
                    )
        return Contents(dict(sorted(answers.items())), events, times, runs)

    def is_finished(self, contents: Contents) -> bool:
        return "finished" in contents.events or len(contents.answers) >= len(self.header.plan)


@dataclass(frozen=True)
class Roster:
    """The usable `sessions`, and a message for each file that could not be used."""

    sessions: list[Visit]
    problems: dict[Path, str]

    def headers(self, simulated: bool) -> list[Header]:
        return [each.header for each in self.sessions if each.header.simulated == simulated]


def log_files(folder: Path) -> list[Path]:
    """The logs in a folder and below it. Names with a leading dot are macOS's own copies."""
    return sorted(path for path in folder.rglob("*.jsonl") if not path.name.startswith("."))


def find_sessions(folder: Path) -> Roster:
    """Group the logs below `folder` by session. Sessions whose ids clash are set aside."""
    problems = {}
    visits: dict[tuple, dict[Path, Header]] = defaultdict(dict)
    for path in log_files(folder):
        try:
            header = read_header(path)
        except CocogError as error:
            problems[path] = str(error)
            continue
        if header is not None:
            visits[header.simulated, header.participant.casefold(), header.visit][path] = header
    sessions = []
    for logs in visits.values():
        session = Visit(dict(sorted(logs.items(), key=lambda log: log[1].run)))
        if len({header.session for header in logs.values()}) == 1:
            sessions.append(session)
            continue
        clash = (
            f"The id {session.header.participant!r} was given to separate sessions: "
            f"{listing(logs)}. Move a false start out of the sessions folder or, if these are "
            'two people, change "participant" in the first line of the logs of one of them.'
        )
        problems |= dict.fromkeys(logs, clash)
    return Roster(sorted(sessions, key=lambda session: session.header.started), problems)
