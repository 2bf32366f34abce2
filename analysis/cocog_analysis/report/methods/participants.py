"""Who took part, and who was excluded."""

from collections.abc import Iterator, Sequence

import pandas as pd

from cocog_analysis.report.methods.wording import counted, joined
from cocog_analysis.settings import Exclusions
from cocog_run.session.log import Header

_RULES = {
    "min_catch_accuracy": "less than {limit} correct on catch trials",
    "max_too_fast": "more than {limit} of answers faster than {too_fast:g} s",
    "max_one_sided": "more than {limit} of answers on one position",
    "min_consistency": "less than {limit} agreement between repeats of a trial",
    "max_late_trials": "late frames in more than {limit} of trials",
}
_BROWSER_RULES = {
    "max_focus_lost": "leaving the browser's tab more than {} times",
    "max_fullscreen_exits": "leaving full screen more than {} times",
    "min_refresh_rate": "a browser with fewer than {:g} frames a second",
    "min_window_height": "a browser window less than {} pixels high",
}


def sentences(trials: pd.DataFrame, headers: Sequence[Header], rules: Exclusions) -> Iterator[str]:
    count = trials["participant"].nunique()
    if trials["simulated"].all():
        observers = counted(count, "simulated observer")
        yield f"All answers are simulated: they come from {observers}, and no person took part."
    else:
        people = counted(count, "person", "people")
        yield f"{people} took part [recruitment, demographics, consent and ethical approval]."
    if online := trials.loc[trials["browser"] != "", "participant"].nunique():
        some = f"Of them, {online:,} answered in a web browser and {count - online:,} did not."
        yield some if online < count else "All answered in a web browser."
    nameless = trials.loc[trials["participant"] == trials["source"], "source"].nunique()
    if nameless:
        yield (
            f"That count takes {counted(nameless, 'imported file')} without participants' ids as "
            "one participant each [correct the count]."
        )
    groups = trials[trials["condition"] != ""].groupby("condition")["participant"].nunique()
    if len(groups) > 1:
        sizes = joined(f"{name} (n = {size})" for name, size in groups.items())
        yield f"The between-participant conditions were {sizes}."
    yield from _exclusions(trials, headers, rules)


def _exclusions(
    trials: pd.DataFrame, headers: Sequence[Header], rules: Exclusions
) -> Iterator[str]:
    limits = rules.model_dump(mode="json")
    worded = [
        text.format(limit=f"{100 * limits[name]:g}%", too_fast=rules.too_fast)
        for name, text in _RULES.items()
        if limits[name] is not None
    ]
    worded += [t.format(limits[k]) for k, t in _BROWSER_RULES.items() if limits[k] is not None]
    if rules.browsers:
        worded.append(f"a browser other than {joined(map(str.capitalize, rules.browsers), 'or')}")
    yield (
        f"Participants were to be excluded for {joined(worded, 'or')}."
        if worded
        else "No exclusion rule was applied."
    )
    if headers:
        first = min(headers, key=lambda header: header.started).settings.get("exclusions", {})
        if any(first.get(name, limit) != limit for name, limit in limits.items()):
            yield "The rules were changed after the first session."
        elif worded and first:
            yield "These rules were set before the first session."
    out = trials["excluded"] != ""
    gone = out.groupby(trials["participant"]).all()
    if gone.any():
        reasons = trials.groupby("participant")["excluded"].first()[gone].value_counts(sort=False)
        why = "; ".join(text if n == 1 else f"{text}, n = {n}" for text, n in reasons.items())
        why = f" ({why})" if len(reasons) <= 5 else ""
        were = counted(gone.sum(), "participant was", "participants were")
        yield f"{were} excluded{why}, which left {(~gone).sum():,}."
    elif worded:
        yield "Nobody was excluded."
    if single := int((out & ~trials["participant"].map(gone)).sum()):
        yield f"The imported files marked {counted(single, 'further trial')} as excluded."
