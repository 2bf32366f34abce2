"""The researcher's page."""

import time
from collections import Counter
from statistics import median

from cocog_run.frontends.web.server.lobby import Lobby
from cocog_stim.io.pages import render

_STATES = ("finished", "in progress", "gone", "screened_out", "declined")


def overview(lobby: Lobby) -> str:
    site, seats = lobby.site, [seat for seat in list(lobby.seats.values()) if not seat.deleted]
    recruited = {person.participant: person.recruited for person in lobby.people.everyone()}
    rows = [
        {
            "participant": seat.header.participant,
            "recruited": recruited.get(seat.header.participant) or "",
            "condition": seat.header.condition,
            "state": lobby.state(seat),
            "trials": f"{seat.done}/{len(seat.header.plan)}",
            "catch": f"{sum(seat.catches) / len(seat.catches):.0%}" if seat.catches else "–",
            "minutes": (seat.last - seat.started) / 60,
            "silent": (time.time() - seat.seen) / 60,
            "browser": seat.header.apparatus["browser"],
        }
        for seat in sorted(seats, key=lambda seat: -seat.started)
    ]
    conditions = [*(site.experiment.settings.conditions or [""]), *(r["condition"] for r in rows)]
    minutes = [seat.last - seat.started for seat in seats if seat.ending == "finished"]
    body = render(
        __name__,
        "overview.html",
        rows=rows,
        states=_STATES,
        conditions=list(dict.fromkeys(conditions)),
        counts=Counter((row["condition"], row["state"]) for row in rows),
        typical=median(minutes) / 60 if minutes else None,
        online=site.online,
        secret=lobby.secret,
        preview=lobby.preview_key,
    )
    return render(render.__module__, "page.html", title=site.title, body=body)


def finished_ids(lobby: Lobby) -> str:
    """One id a line: the recruiter's, where there is one."""
    done = {name for name, seat in list(lobby.seats.items()) if seat.ending == "finished"}
    people = (one for one in lobby.people.everyone() if one.participant in done)
    return "".join(f"{one.recruited or one.participant}\n" for one in people if not one.forgotten)
