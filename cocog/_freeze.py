"""A study's plan, recorded before the answers, and each departure from it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from cocog._config import StudyConfig
from cocog_run.session.enrolment import Experiment, enrol
from cocog_run.session.log import now
from cocog_run.session.roster import find_sessions
from cocog_stim.bank.store import Bank, analyses_of
from cocog_stim.core.errors import CocogError, listing
from cocog_stim.io.files import read_versioned, write_bytes, write_json
from cocog_stim.tasks import TASKS

FORMAT, VERSION = "cocog-frozen", 1
_ABSENT = "not there"
_TEXT = """\
Preregistration of {title}

Recorded on {time} by cocog-stim. {before}

Hypotheses. [What you predict, and which result would count against it.]

Sample. {participants} participants will take part. [Why so many, and how they are recruited.]

Design. The task is to {task}. {conditions} Trials are selected by the method "{method}". A \
session has at most {trials}. Order and sides are drawn with seed {seed}.

Stimuli. The bank has {stimuli} stimuli, and the SHA-256 hash {bank}.

Exclusions. {rules}

Analysis. `cocog analyze` runs these analyses where the data allow them: {analyses}. [Which of \
their results tests each hypothesis.]

Settings. All others have their defaults, which frozen.json lists.

{settings}"""


def freeze(folder: Path, config: StudyConfig, experiment: Experiment, planned: int | None) -> Path:
    """Write `frozen.json` and the preregistration's text, and return the path of the text."""
    record, text = folder / "frozen.json", folder / "preregistration.txt"
    for path in (record, text):
        if path.exists():
            raise CocogError(f"{path} exists. To freeze the study anew, move it away first.")
    if not (participants := planned or config.online.max_participants):
        raise CocogError("Say how many people will take part: --participants N.")
    bank, rules = experiment.bank, config.analysis.exclusions.in_force()
    kinds = [trial.kind for trial in enrol(experiment, "any", 1, None, [], False)[1]]
    before = len({one.participant for one in find_sessions(experiment.folder).headers(False)})
    groups, time, task = listing(config.session.conditions, 100), now(), TASKS[config.task]
    changed = config.model_dump(mode="json", exclude_defaults=True, exclude={"online"})
    worded = _TEXT.format(
        title=config.title or folder.resolve().name,
        time=time[:10],
        before=f"Participants who had begun by then: {before}." if before else "Nobody had begun.",
        participants=participants,
        task=task.description,
        conditions=f"Each person is in one of the conditions {groups}." if groups else "",
        method=config.selection.method,
        trials=listing(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)) + " trials",
        seed=config.seed,
        stimuli=len(bank.stimuli),
        bank=bank.hash,
        rules=f"{listing(f'{k}: {v}' for k, v in rules.items())}." if rules else "There are none.",
        analyses=listing(analyses_of(config.task, bank)),
        settings=yaml.safe_dump(changed, allow_unicode=True, sort_keys=False),
    )
    write_bytes(text, worded.replace(".  ", ". ").encode())
    plan = {"time": time, "bank": bank.hash, "participants": participants}
    settings = config.model_dump(mode="json")
    write_json(record, {"format": FORMAT, "version": VERSION, **plan, "settings": settings})
    return text


def departures(folder: Path, config: StudyConfig, bank: Bank | None) -> list[str]:
    """A sentence for each way in which a frozen study differs from its plan, or ran differently."""
    if not (folder / "frozen.json").is_file():
        return []
    plan = read_versioned(folder / "frozen.json", FORMAT, VERSION)
    changes = _changes(plan["settings"], config.model_dump(mode="json"))
    found = [f"{key} was {then} and is {given}" for key, then, given in changes]
    if bank and bank.hash != plan["bank"]:
        found.append(f"the bank was {'extended' if bank.serves(plan['bank']) else 'replaced'}")
    others, people = defaultdict(list), set()
    for header in find_sessions(folder / "sessions").headers(simulated=False):
        if header.started >= plan["time"]:
            ran = {part: header.settings[part] for part in ("session", "selection")}
            for key, _, given in _changes({part: plan["settings"][part] for part in ran}, ran):
                others[f"{key} {given}"].append(header.participant)
        people.add(header.participant.casefold())
    found += [f"{listing(names)} ran with {change}" for change, names in others.items()]
    if len(people) > plan["participants"]:
        found.append(f"{len(people)} people began, and {plan['participants']} were planned")
    return [f"Departure from the plan of {plan['time'][:10]}: {one}." for one in found]


def _changes(then: Mapping[str, Any], given: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each key that differs. One that a later release added counts as having had its default."""
    usual = dict(_flat(StudyConfig().model_dump(mode="json")))
    old, new = dict(_flat(then)), dict(_flat(given))
    for key in old | new:
        before, after = (side.get(key, usual.get(key, _ABSENT)) for side in (old, new))
        if before != after and {before, after} != {"null", _ABSENT}:
            yield key, before, after


def _flat(settings: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if path == "session.conditions.":
            yield path + name, "a condition"
        if isinstance(value, dict):
            yield from _flat(value, f"{path}{name}.")
        elif path != "session.conditions.":
            yield path + name, json.dumps(value, ensure_ascii=False)
