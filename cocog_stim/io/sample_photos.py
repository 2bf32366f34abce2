"""The freely licensed photos that are installed with scikit-image."""

import shutil
from importlib.resources import files
from pathlib import Path

CREDITS = {
    "astronaut.png": "NASA, public domain",
    "camera.png": "Lav Varshney, CC0",
    "chelsea.png": "Stefan van der Walt, CC0",
    "coffee.png": "Rachel Michetti, CC0",
    "coins.png": "Brooklyn Museum, no known copyright restrictions",
    "hubble_deep_field.jpg": "NASA, public domain",
    "rocket.jpg": "SpaceX, public domain",
}


def sample_photos() -> list[Path]:
    return [Path(str(files("skimage") / "data" / name)) for name in CREDITS]


def copy_samples(folder: Path, credits: Path) -> None:
    """Put the photos into `folder`, and a line on each one's origin into the file `credits`."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in sample_photos():
        if not (folder / path.name).exists():
            shutil.copyfile(path, folder / path.name)
    credits.write_text("".join(f"{name}: {by}\n" for name, by in CREDITS.items()), "utf-8")
