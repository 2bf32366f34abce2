"""Turn a static host's records into session logs, by giving their answers to the session."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from cocog_run.frontends.web.hosted.export import FORMAT, VERSION, schedules_path
from cocog_run.frontends.web.hosted.results import read_records
from cocog_run.frontends.web.messages import Message, Record, usable_id
from cocog_run.frontends.web.people import People, Person, pseudonym
from cocog_run.frontends.web.site import Site
from cocog_run.frontends.web.turns import Impossible, Narrator
from cocog_run.session.enrolment import alone, planned, settings_of
from cocog_run.session.log import Contents, Header, LogWriter
from cocog_run.session.roster import Visit, find_sessions
from cocog_run.session.session import Session, ending
from cocog_run.session.trials import Answered, Selector
from cocog_stim.core.errors import CocogError
from cocog_stim.io.files import digest, read_versioned


@dataclass
class Collected:
    """`sessions` were found, of which some are `finished`, with so many new `trials`."""

    sessions: int = 0
    finished: int = 0
    trials: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass
class _Lines:
    """What a session would log, each line with the `time` at which the page saw it."""

    time: str = ""
    lines: list[tuple[str, Answered | str]] = field(default_factory=list)

    def answer(self, answer: Answered) -> None:
        self.lines.append((self.time, answer))

    def event(self, name: str) -> None:
        self.lines.append((self.time, name))


def collect(site: Site, paths: Sequence[Path]) -> Collected:
    """Add to the study's logs whatever the files hold and the logs do not."""
    result, by_browser = Collected(), defaultdict(list)
    for record in read_records(paths, result.problems):
        by_browser[record.browser].append(record)
    if not by_browser:
        raise CocogError(" ".join([*result.problems, "Give the files that the host saved."]))
    with alone(site.experiment.folder, "collect", "cocog collect"):
        collector = _Collector(site, result)
        for records in sorted(by_browser.values(), key=lambda records: records[0].started):
            try:
                collector.add(records)
            except CocogError as error:
                result.problems.append(str(error))
    result.problems = list(dict.fromkeys(result.problems))
    return result


class _Collector:
    def __init__(self, site: Site, result: Collected) -> None:
        self._site, self._result, self._people = site, result, People(site.folder)
        self._export = cache(self._read_export)
        self._visits = {
            visit.header.participant.casefold(): visit
            for visit in find_sessions(site.experiment.folder).sessions
            if not visit.header.simulated and visit.header.visit == 1
        }

    def add(self, records: list[Record]) -> None:
        first, export = records[0], self._export(records[0].export)
        person = self._person(first, export["recruited"])
        if person.forgotten:
            self._people.note(person, first.browser)
            raise CocogError(f"{person.participant} withdrew, and is left out. Delete their files.")
        if first.schedule >= len(export["schedules"]):
            raise CocogError(f"The records of {person.participant} name no known schedule.")
        schedule = Header.model_validate(export["schedules"][first.schedule])
        if not self._site.experiment.bank.serves(schedule.bank):
            raise CocogError("These pages were exported with another bank. Restore that bank.")
        own = {"participant": person.participant, "session": digest(first.browser)[:16]}
        visit = self._visits.get(person.participant.casefold())
        if visit and visit.header.session != own["session"]:
            self._people.note(person, first.browser)
            raise CocogError(f"{person.participant} took part again. Only the first time counts.")
        experiment = self._site.experiment
        with experiment.selector(planned(experiment.bank, schedule), schedule) as selector:
            session, lines = self._replay(schedule, selector, visit, records, person.participant)
        if not (session.answers or ending(session.events)):
            return
        self._result.sessions += 1
        self._result.finished += ending(session.events) == "finished"
        if lines:
            self._people.note(person, first.browser)
            run = max(header.run for header in visit.logs.values()) + 1 if visit else 1
            fields = {"run": run, "token": secrets.token_hex(4), "started": first.started}
            header = schedule.model_copy(update=own | fields)
            header = self._site.in_browser(header, first.apparatus, export["host"])
            self._write(header, len(session.answers), lines)

    def _read_export(self, export: str) -> dict[str, Any]:
        path = schedules_path(self._site.folder, export)
        if not path.is_file():
            raise CocogError(
                f"{path} is missing, so some records cannot be read. Collect them in the study's "
                "folder from which their pages were exported."
            )
        return read_versioned(path, FORMAT, VERSION)

    def _person(self, record: Record, recruited: bool) -> Person:
        people, name = self._people, record.id.strip() if usable_id(record.id.strip()) else ""
        if known := people.using(record.browser):
            return known
        if name and not recruited:
            return people.called(name) or Person(name)
        return people.recruited(name) or Person(pseudonym(record.browser), name or None)

    def _replay(
        self,
        schedule: Header,
        selector: Selector,
        visit: Visit | None,
        records: list[Record],
        who: str,
    ) -> tuple[Session, list[tuple[str, Answered | str]]]:
        messages: dict[int, Message] = {}
        for message in sorted((m for one in records for m in one.messages), key=lambda m: m.time):
            if messages.setdefault(message.step, message) != message:
                self._result.problems.append(f"{who} answered a trial twice. The first counts.")
        logged, log = visit.read() if visit else Contents({}, []), _Lines(records[0].started)
        settings = settings_of(schedule)
        session = Session(selector, settings, [*logged.answers.values()], logged.events, log)
        narrator = Narrator(self._site, settings, schedule.session)
        while "exit" not in (turn := narrator.turn(session)):
            due = messages.get(turn["step"])
            if due is None or due.turn != turn["id"]:
                break
            log.time = due.time
            try:
                narrator.answer(session, due)
            except Impossible:
                break
        if later := sum(step > session.steps for step in messages):
            self._result.problems.append(
                f"{who} lacks the answer after trial {len(session.answers)}, so {later} later ones "
                "are left out. Collect again with all of their files."
            )
        return session, log.lines

    def _write(self, header: Header, total: int, lines: list[tuple[str, Answered | str]]) -> None:
        new = sum(isinstance(line, Answered) for _, line in lines)
        clock = (time for time, _ in lines).__next__
        with LogWriter(self._site.experiment.folder, header, total - new, False, clock) as writer:
            for _, line in lines:
                if isinstance(line, Answered):
                    writer.answer(line)
                else:
                    writer.event(line)
        self._visits.setdefault(header.participant.casefold(), Visit({writer.path: header}))
        self._result.trials += new
