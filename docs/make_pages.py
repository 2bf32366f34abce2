"""Write the generated parts of the manual.

python docs/make_pages.py         study-yaml.md, from the settings' models
python docs/make_pages.py DEMO    also the pictures; DEMO is a folder made by `cocog demo`
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from cocog import Study
from cocog._config import StudyConfig
from cocog._yaml import MAX_BYTES, MAX_DEPTH, MAX_VALUES

HERE = Path(__file__).parent
_OPENING = f"""# study.yaml

This page is generated from the settings' models by `python docs/make_pages.py`.

Every key is optional. Letter case, spaces or hyphens in a key, and decimal commas make no
difference. An unknown or repeated key is refused. Text stays text: `007` is not 7. Paths are
relative to the study's folder; put Windows paths in single quotes. The file is UTF-8, of at most
{MAX_BYTES / 1e6:g} MB, {MAX_VALUES:,} values once aliases are expanded, and {MAX_DEPTH} levels.
"""
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for part in get_args(annotation):
        yield from _parts(part)


def _row(name: str, field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    shown = "" if default in (None, (), {}) else f"`{default}`"
    shown = shown.lower() if isinstance(default, bool) else shown
    literals = (part for part in _parts(field.annotation) if get_origin(part) is Literal)
    allowed = [f"`{value}`" for part in literals for value in get_args(part)]
    allowed += [
        f"{sign} {getattr(rule, key):g}"
        for rule in field.metadata
        for key, sign in _BOUNDS.items()
        if hasattr(rule, key)
    ]
    meaning = " ".join((field.description or "").split())
    return f"| `{name}` | {shown} | {', '.join(allowed)} | {meaning} |"


def _section(model: type[BaseModel], path: str) -> Iterator[str]:
    rows, inner = [], []
    for name, field in model.model_fields.items():
        for part in _parts(field.annotation):
            if get_origin(part) is None and isinstance(part, type) and issubclass(part, BaseModel):
                each = "" if field.description is None or part is field.annotation else " (each)"
                inner.append((part, f"{path}.{name}{each}".lstrip(".")))
        if field.description:
            rows.append(_row(name, field))
    about = " ".join((model.__doc__ or "").split("\n\n")[0].split())
    yield f"## {path or 'Top level'}\n\n{about}\n"
    yield "\n".join(["| Key | Default | Allowed | Meaning |", "|---|---|---|---|", *rows, ""])
    for part, name in inner:
        yield from _section(part, name)


def reference() -> str:
    return "\n".join([_OPENING, *_section(StudyConfig, "")])


def draw_continuum(demo: Path, name: str = "spiky") -> None:
    from cocog_analysis.psychometrics.fit import fit_psychometrics
    from cocog_analysis.psychometrics.section import draw_curve, strip
    from cocog_stim.io.images import load_image
    from cocog_stim.io.pages import plotting

    study = Study.open(demo)
    bank, fit = study.bank, fit_psychometrics(study.trials(), draws=500, seed=1, simulated=True)
    pictures = strip(bank, name)
    with plotting(9, 3.5) as figure:
        figure.set_layout_engine(None)
        margins = {"left": 0.005, "right": 0.995, "top": 0.94, "bottom": 0.14}
        spacing = {"height_ratios": [1, 1.7], "wspace": 0.03, "hspace": 0.08}
        grid = figure.add_gridspec(2, len(pictures), **margins, **spacing)
        for place, (stimulus, level) in enumerate(pictures):
            axes = figure.add_subplot(grid[0, place])
            axes.imshow(load_image(bank.image(stimulus)))
            axes.set_title("reference" if level is None else "", size=9)
            axes.set_axis_off()
        axes = figure.add_subplot(grid[1, 1:-1])
        draw_curve(axes, fit.continua[name], fit.cells, bank, name)
        edge = 1 + 1 / (len(pictures) - 3)
        axes.set(xlim=(-edge, edge), xlabel=f"level of “{name}” (simulated observers)")
        axes.set_ylabel("more like the\nright reference")
        axes.legend(fontsize=8)
        figure.savefig(HERE / "continuum.png", dpi=110)


def draw_retouched(word: str = "green") -> None:
    """A continuum of scikit-image's cup, as `cocog edit` makes it."""
    from PIL import Image

    from cocog import Space
    from cocog_stim.io.sample_photos import sample_photos
    from cocog_stim.renderers.retouch.edit import Editing

    cup = [path for path in sample_photos() if path.stem == "coffee"]
    with TemporaryDirectory() as out:
        assert Editing(cup, word, Space.load("things-siglip"), Path(out), 7, 0).run().accepted
        strip = Image.new("RGB", (7 * 224 - 4, 200), "white")
        for number, file in enumerate(sorted(Path(out).glob("images/*"))):
            with Image.open(file) as level:
                strip.paste(level.resize((220, 200), box=(60, 0, 500, 400)), (224 * number, 0))
    strip.save(HERE / "retouched.jpg", quality=92)


if __name__ == "__main__":
    (HERE / "study-yaml.md").write_text(reference(), encoding="utf-8", newline="\n")
    for folder in sys.argv[1:]:
        draw_continuum(Path(folder))
        draw_retouched()
