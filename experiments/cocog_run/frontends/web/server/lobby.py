"""Who gets a seat, in which condition, and which seat a request belongs to."""

import re
import secrets
import time
from threading import Lock
from typing import Any

from cocog_run.frontends.web.messages import Arrival, Delivery, usable_id
from cocog_run.frontends.web.people import People, Person, pseudonym
from cocog_run.frontends.web.server.limits import ARRIVALS, MAX_PREVIEWS, Allowance, Refusal
from cocog_run.frontends.web.server.seat import Seat
from cocog_run.frontends.web.site import Site
from cocog_run.session.enrolment import enrol
from cocog_run.session.log import Header, file_stem
from cocog_run.session.roster import find_sessions, log_files, log_name
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log
from cocog_stim.io.files import digest

_PLACEHOLDER = re.compile(r"[{%\[]")


class Lobby:
    """Arrivals are dealt with one at a time, and the answers of different people side by side."""

    def __init__(self, site: Site) -> None:
        self.site, self.people = site, People(site.folder)
        self.secret = self.people.secret()
        self.preview_key = digest("preview", self.secret)[:20]
        self.seats: dict[str, Seat] = {}
        self._tabs: dict[str, Seat] = {}
        self._previews: dict[str, Seat] = {}
        self._others: list[Header] = []
        self._door, self._arrivals = Lock(), Allowance(*ARRIVALS)
        self._restore()
        for condition in site.experiment.settings.conditions or [""]:
            self._rehearse(condition)

    def close(self) -> None:
        for seat in [*self.seats.values(), *self._previews.values()]:
            seat.unload()

    def last_heard(self) -> float:
        return max((seat.seen for seat in list(self.seats.values())), default=0)

    def state(self, seat: Seat) -> str:
        """How the session ended, or else `in progress` or `gone`."""
        silent = time.time() - seat.seen > 60 * self.site.online.expire_minutes
        return seat.ending or ("gone" if silent else "in progress")

    def arrive(self, arrival: Arrival) -> dict[str, Any]:
        """Start a session or resume it. The same arrival twice gives the same session."""
        with self._door:
            if arrival.preview or _PLACEHOLDER.match(arrival.id):
                return self._preview(arrival)
            self._tidy()
            person, tab = self._identify(arrival), digest(arrival.tab)
            if seat := self.seats.get(person.participant):
                self._readmit(seat)
                self.people.note(person._replace(tab=tab), arrival.browser)
                self._tabs.pop(seat.tab, None)
            else:
                seat = self._enrol(person._replace(tab=tab), arrival)
            self._tabs[tab] = seat
            return seat.enter(tab, arrival.apparatus)

    def deliver(self, delivery: Delivery) -> dict[str, Any]:
        tab = digest(delivery.tab)
        if seat := self._previews.get(tab):
            return seat.take(tab, delivery)
        if (seat := self._tabs.get(tab)) is None:
            raise Refusal(409, "elsewhere")
        if self.state(seat) == "gone":
            with self._door:
                self._readmit(seat)
        return seat.take(tab, delivery)

    def _identify(self, arrival: Arrival) -> Person:
        name, source = arrival.id.strip(), self.site.online.source
        if (name or source) and not usable_id(name):
            raise Refusal(400, "no_id")
        here = self.people.using(arrival.browser)
        named = (self.people.recruited if source else self.people.called)(name) if name else here
        if any(person and person.forgotten for person in (here, named)):
            raise Refusal(410, "declined")
        if here and here != named:
            raise Refusal(403, "taken")
        if named and not (here or (source and source.secret_ids)):
            raise Refusal(403, "taken")
        if name and not source:
            return named or Person(name)
        return named or Person(pseudonym(arrival.browser), name or None)

    def _holders(self) -> list[Seat]:
        return [s for s in self.seats.values() if self.state(s) in ("finished", "in progress")]

    def _check_room(self) -> None:
        most = self.site.online.max_participants
        if most and len(self._holders()) >= most:
            raise Refusal(403, "full")

    def _readmit(self, seat: Seat) -> None:
        if self.state(seat) == "gone":
            self._check_room()
            seat.seen = time.time()

    def _enrol(self, person: Person, arrival: Arrival) -> Seat:
        experiment, name = self.site.experiment, person.participant
        self._check_room()
        self._arrivals.spend()
        if name != pseudonym(arrival.browser) or self.people.called(name):
            stem = f"{file_stem(name, simulated=False)}_visit"
            logs = (
                path for path in log_files(experiment.folder) if log_name(path).startswith(stem)
            )
            if any(path.stat().st_size for path in logs):  # from the lab, or beyond use
                raise Refusal(403, "taken")
        earlier = [*self._others, *(seat.header for seat in self._holders())]
        header = enrol(experiment, name, 1, None, earlier, simulated=False)[0]
        seat = self._seat(self.site.in_browser(header, arrival.apparatus, "server"), {})
        self.people.note(person, arrival.browser)
        seat.begin()
        self.seats[name] = seat
        return seat

    def _preview(self, arrival: Arrival) -> dict[str, Any]:
        invited = secrets.compare_digest(arrival.preview.encode(), self.preview_key.encode())
        if arrival.preview and not invited:
            raise Refusal(403, "no_id")
        self._arrivals.spend()
        known = invited and arrival.condition in self.site.experiment.settings.conditions
        tab, seat = digest(arrival.tab), self._trial_seat(arrival.condition if known else None)
        seat = self._previews.setdefault(tab, seat)
        if len(self._previews) > MAX_PREVIEWS:
            self._previews.pop(next(iter(self._previews))).unload()
        return seat.enter(tab, arrival.apparatus)

    def _trial_seat(self, condition: str | None) -> Seat:
        name = f"preview-{secrets.token_hex(4)}"
        return self._seat(enrol(self.site.experiment, name, 1, condition, [], False)[0], {})

    def _rehearse(self, condition: str) -> None:
        """Meet any fault of the settings now, and not at the first participant."""
        experiment = self.site.experiment
        header, plan = enrol(experiment, "rehearsal", 1, condition, [], simulated=False)
        with experiment.selector(plan, header) as selector:
            selector.select([])

    def _seat(self, header: Header, logs: dict) -> Seat:
        return Seat(self.site, self.secret, header, logs)

    def _tidy(self) -> None:
        for name, seat in list(self.seats.items()):
            if self.state(seat) == "gone":
                seat.unload()
            if seat.deleted:
                del self.seats[name]

    def _restore(self) -> None:
        roster = find_sessions(self.site.experiment.folder)
        tabs = {person.participant: person.tab for person in self.people.everyone()}
        for problem in dict.fromkeys(roster.problems.values()):
            log.warning("%s", problem)
        for session in roster.sessions:
            header = session.header
            if header.apparatus.get("host") != "server":
                self._others += [header] * (not header.simulated)
                continue
            try:
                seat = self.seats[header.participant] = self._seat(header, session.logs)
            except CocogError as error:
                log.warning("%s", error)
                continue
            seat.tab = tabs.get(header.participant, "")
            self._tabs[seat.tab] = seat
