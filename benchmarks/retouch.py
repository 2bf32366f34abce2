"""The figures of docs/results/retouch.md. COCOG_DATA must name the public data.

python benchmarks/retouch.py continua [--tuning] [--photos N] [--sheets FOLDER]
python benchmarks/retouch.py speed      (with a GPU, also with CUDA_VISIBLE_DEVICES= for the CPU)
python benchmarks/retouch.py retrieve | space | names | ship

Every other photo of things/photos, from the first on, is for tuning. The rest are for reporting.
"""

import argparse
import os
import resource
import tempfile
import time
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from safetensors.numpy import save_file
from skimage import color

from cocog_stim.backbones import SIGLIP, SIGLIP_2, embed_files, load_backbone
from cocog_stim.bank.build import build_bank
from cocog_stim.bank.settings import BankSettings
from cocog_stim.choice.rule import probabilities
from cocog_stim.choice.scores import score
from cocog_stim.continua.groups import rank_correlation
from cocog_stim.core.seeds import generator
from cocog_stim.io.images import find_images, load_image
from cocog_stim.io.users.trials import read_choices
from cocog_stim.renderers.retouch import judge as judging
from cocog_stim.renderers.retouch.edit import Editing
from cocog_stim.renderers.retouch.eye import RESPONSES
from cocog_stim.renderers.retouch.sheet import Strip, thumbnail, write_sheets
from cocog_stim.renderers.retouch.steering import Aim
from cocog_stim.renderers.retouch.subject import Subject
from cocog_stim.spaces import naming, typical
from cocog_stim.spaces.meanings import column_of, extended, new_meanings
from cocog_stim.spaces.recipes import things_siglip
from cocog_stim.spaces.space import Space

THINGS = Path(os.environ["COCOG_DATA"], "things")
SPACE = Space.load("things-siglip")
MATERIALS = (
    *("wooden", "metallic", "rusty", "furry", "plant-like"),
    *("golden", "old", "wet", "icy", "burnt"),
)
MATERIALS_EACH, LEVELS = 3, 7


def colourfulness(rgb):
    """Hasler and Süsstrunk's."""
    red, green, blue = rgb.reshape(-1, 3).T
    opponents = np.array([red - green, (red + green) / 2 - blue])
    return np.hypot(*opponents.std(axis=1)) + 0.3 * np.hypot(*opponents.mean(axis=1))


PIXELS = {
    "colourful": colourfulness,
    "red": lambda rgb: color.rgb2lab(rgb)[..., 1].mean(),
    "green": lambda rgb: -color.rgb2lab(rgb)[..., 1].mean(),
    "bright": lambda rgb: color.rgb2lab(rgb)[..., 0].mean(),
}


def half(tuning):
    return find_images(THINGS / "photos").paths[0 if tuning else 1 :: 2]


def space_with(word):
    meanings = new_meanings(SPACE, {word: word}, Path())
    space = extended(SPACE, meanings)
    return space, meanings, column_of(word, space.labels)


def retouched(task):
    """A row and a strip of the contact sheet for each word on one photo."""
    photo, words = task
    torch.set_num_threads(1)
    survey, results = Subject(photo, None, SPACE).survey(), []
    for word in words:
        space, meanings, key = space_with(word)
        subject, aim = Subject(photo, None, space), Aim.of(space, [key])
        canvas = subject.canvas(survey)
        strip = Strip(f"{photo.stem}, {word}", thumbnail(canvas.photo), canvas.outline())
        row = {"photo": photo.stem, "word": word, "steered": False, "refusal": survey.refusal}
        results.append((row, strip))
        if survey.refusal:
            strip.note = survey.refusal
            continue
        route = subject.route(survey, aim, generator(0, "benchmark", photo.name))
        if route.refusal:
            strip.note = row["refusal"] = route.refusal
            continue
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch, f"{n}.png") for n in range(LEVELS)]
            verdict = subject.judged(
                survey, route, aim, judging.Judge(space, meanings, Path()), files
            )
            pictures = [load_image(file) for file in files]
        values = [np.asarray(picture) / 255 for picture in pictures]
        outside = canvas.cover[0].numpy() < 0.5
        before = color.rgb2lab(np.asarray(canvas.photo))
        spilt = [color.deltaE_cie76(before, color.rgb2lab(rgb))[outside] for rgb in values]
        row |= verdict.figures["verdicts"][space.labels[key]]
        row |= {
            "steered": True,
            "refusal": verdict.refusal,
            "unrelated": verdict.figures["unrelated"],
        }
        row["outside"] = max(one.mean() for one in spilt) if outside.any() else 0
        if word in PIXELS:
            row["pixels"] = rank_correlation(range(LEVELS), list(map(PIXELS[word], values)))
        strip.levels = list(map(thumbnail, pictures))
        strip.name += f": {verdict.refusal[:80] or 'accepted'}"
    return results


def continua(options):
    photos = generator(0, "photos").permutation(half(options.tuning))[: options.photos]
    turns = np.resize(MATERIALS, (len(photos), MATERIALS_EACH)).tolist()
    for word in (*PIXELS, *MATERIALS):  # once, and not in each process
        space, meanings, key = space_with(word)
        judging.Judge(space, meanings, Path()).meaning(key).direction(judging.judge_of(SIGLIP))
    tasks = [(photo, [*PIXELS, *turn]) for photo, turn in zip(photos, turns, strict=True)]
    with get_context("spawn").Pool() as workers:
        rows, strips = zip(*chain(*workers.map(retouched, tasks, 1)), strict=True)
    table = pd.DataFrame(rows).assign(accepted=lambda one: one["refusal"] == "")
    if options.sheets:
        for word, own in table.groupby(table["word"].where(table["word"].isin(PIXELS), "others")):
            write_sheets(options.sheets / word, word, [strips[n] for n in own.index])
        table.to_csv(options.sheets / "continua.csv")
    colours, others = (table[table["word"].isin(words)] for words in (PIXELS, MATERIALS))
    for word, own in [*colours.groupby("word"), ("all four", colours)]:
        ordered = own["pixels"][own["accepted"]] >= 0.9
        print(f"{word}: accepted {share(own['accepted'])}; of these in order {share(ordered)}")
    judged = others["judged_order"][others["steered"]] >= 0.8
    print(f"ten others: steered {share(others['steered'])}; of these in order {share(judged)}")
    print(f"ten others: accepted {share(others['accepted'])}")
    for name, own in (("colours", colours), ("ten others", others), ("all", table)):
        kept, own = own["kept"][own["steered"]], own[own["accepted"]]
        print(
            f"{name}: median effect left {kept.median():.0%} before any refusal for it, and 80% or "
            f"more in {share(own['kept'] >= 0.8)} accepted; largest unrelated change "
            f"{own['unrelated'].median():.0%} at the median, at most 30% in "
            f"{share(own['unrelated'] <= 0.3)}"
        )
    print(f"CIELAB distance outside the object: at most {table['outside'].max():.2f}")


def share(hits):
    return f"{hits.sum()} of {len(hits)} ({hits.mean():.0%})"


def retrieve(options):
    """The largest unrelated change along continua of photos that are picked, and not retouched."""
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        (pool := Path(scratch, "photos")).mkdir()
        for photo in half(options.tuning):
            (pool / photo.name).symlink_to(photo.resolve())
        words = [{"concept": word, "count": 2} for word in (*PIXELS, *MATERIALS)]
        settings = BankSettings(space="things-siglip", images=str(pool), continua=words)
        bank = build_bank(Path(scratch, "study"), settings, task="2afc", seed=0, in_use=False)
        space = Space.load(bank.folder / "space")
        for name, about in bank.manifest["continua"].items():
            own = (bank.stimuli["continuum"] == name) & (bank.stimuli["role"] == "query")
            change = abs(np.subtract(*bank.concepts[own.to_numpy()][[0, -1]]))
            key = space.labels.index(about["keys"][0])
            held = Aim.of(space, [key]).unrelated[: len(SPACE.labels)]
            ratios.append(change[: len(held)][held].max() / change[key])
    print(f"median {np.median(ratios):.0%}; at most 30% in {share(np.array(ratios) <= 0.3)}")


def speed(options):
    """All of `cocog edit` for one photo once the models are loaded, with nothing cached."""
    photo = load_image(THINGS / "photos" / "elephant.webp")
    backbone, seconds, passes = load_backbone(SIGLIP), {224: [], 1024: []}, []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COCOG_CACHE"] = scratch
        for turn in range(4):
            for side, times in seconds.items():
                path, out = Path(scratch, f"{side}-{turn}.png"), Path(scratch, f"{side}-{turn}")
                new = photo.resize((side, side), Image.Resampling.LANCZOS)
                new.putpixel((0, 0), (turn, 0, 0))
                new.save(path)
                began = time.perf_counter()
                edits = Editing([path], "green", SPACE, out, LEVELS, 0).run()
                assert edits.accepted, edits.refused
                times.append(time.perf_counter() - began)
                began = time.perf_counter()
                backbone.embed([photo.resize((224, 224))] * 8)
                passes.append((time.perf_counter() - began) / 8)
    one, (small, large) = np.median(passes), (np.median(times[1:]) for times in seconds.values())
    print(f"a forward pass {one:.3f} s; at 224 px {small:.1f} s, {small / one:.0f} passes")
    print(f"at 1,024 px {large:.1f} s, {large / small:.2f} times as long")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def space(options):
    """Each photo is read by a space that knew neither it, nor its object's name or profile."""
    lessons = things_siglip.Lessons.read(THINGS)
    folds = np.random.default_rng(0).permutation(len(lessons.rows)) % 10
    seen, grey = np.zeros((2, *lessons.profiles.shape))
    for fold in range(10):
        new = folds == fold
        fitted = Space("", SPACE.labels, things_siglip.fit_weights(lessons.without(new), 0))
        seen[lessons.rows[new]] = fitted.project(lessons.photos[new])
        grey[lessons.rows[new]] = fitted.project(lessons.grey[new])
    train = read_choices(THINGS / "train.csv", len(seen))
    among = train.take(np.isin(train.triplets, lessons.rows).all(axis=1))
    scores = score(among, probabilities(among.task, seen, among.triplets), seed=0)
    print(f"{len(among)} trials: {scores.accuracy}, log loss {scores.log_loss.value:.3f}")
    for label in things_siglip.COLOURS:
        before, after = (one[lessons.rows, SPACE.labels.index(label)] for one in (seen, grey))
        top = before.argsort()[-8:]
        kept = (after[top].mean() - before.mean()) / (before[top].mean() - before.mean())
        print(f"grey copies of the 8 highest keep {kept:.0%} of {label} above the pool's mean")


def ship(options):
    """Fit what is shipped beside things-siglip: how typical photos vary, and answer the probes."""
    tuning = half(tuning=True)
    for backbone, photos in ((SIGLIP, find_images(THINGS / "photos").paths), (SIGLIP_2, tuning)):
        path = typical.FOLDER / f"{backbone}.safetensors"
        typical.Typical.fit(embed_files(backbone, photos)).save(path)
    surveys = [Subject(photo, None, SPACE).survey() for photo in tuning[::5]]
    probed = np.array([survey.probed for survey in surveys if not survey.refusal])
    save_file({"responses": (probed[:, :, 1:] - probed[:, :, :1]).mean(axis=(0, 1))}, RESPONSES)


def names(options):
    named = naming.name_concepts(SPACE, find_images(THINGS / "photos").paths, naming.WORDS)
    for old, new in zip(SPACE.labels, named.labels, strict=True):
        print(f"| {old} | {new} | {named.details['descriptions'].get(new, '')} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (continua, retrieve, speed, space, names, ship)}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--photos", type=int, default=20)
    parser.add_argument("--sheets", type=Path)
    options = parser.parse_args()
    parts[options.part](options)
