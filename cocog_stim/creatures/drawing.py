"""The anatomy of a creature: eight factors that matter, and nuisance that does not."""

import cmath
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from cocog_stim.core.errors import CocogError
from cocog_stim.core.seeds import generator
from cocog_stim.creatures.canvas import Canvas, Pattern

FACTORS = (
    "spiky",
    "elongated",
    "red",
    "striped",
    "spotted",
    "long_legged",
    "big_eyed",
    "long_eared",
)
FACTOR_RANGE = (0.0, 2.0)
"""Two references at opposite ends of two factors give choice logits from -4 to 4."""

NUISANCE = (
    "x",
    "y",
    "scale",
    "tilt",
    "light",
    "stride",
    "tail",
    "ear_angle",
    "gaze",
    "stripe_phase",
    "spot_phase",
)
"""Pose, lighting and the placing of the markings, each from -1 to 1."""

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_BLUE_TO_RED = np.array(
    [[0.03, 0.3, 0.75], [0.19, 0.23, 0.8], [0.44, 0.16, 0.62], [0.7, 0.1, 0.3], [0.88, 0.07, 0.05]]
)
_INK = (0.012, 0.01, 0.02)
_IVORY = (0.86, 0.8, 0.62)
_HORN = (0.8, 0.55, 0.13)

Traits = Mapping[str, float]


def random_factors(rng: np.random.Generator, n: int) -> np.ndarray:
    """Factors (n, 8), independent and uniform over their range."""
    return rng.uniform(*FACTOR_RANGE, (n, len(FACTORS)))


def seeded_nuisance(seed: int) -> np.ndarray:
    """The nuisance (11,) that `draw` uses for a seed."""
    return generator(int(seed), "creature").uniform(-1, 1, len(NUISANCE))


def draw(factors: ArrayLike, seed: int, size: int = 256) -> Image.Image:
    """An RGB picture of the creature with `factors` (8,). The seed fixes the nuisance."""
    return draw_posed(factors, seeded_nuisance(seed), size)


def draw_posed(factors: ArrayLike, nuisance: np.ndarray, size: int = 256) -> Image.Image:
    """An RGB picture of the creature with `factors` (8,) and `nuisance` (11,)."""
    traits = _shares(factors) | dict(zip(NUISANCE, nuisance.tolist(), strict=True))
    canvas = Canvas(
        size,
        shift=0.025 * complex(traits["x"], traits["y"]),
        turn=cmath.rect(0.95 + 0.025 * traits["scale"], 0.07 * traits["tilt"]),
        light=cmath.rect(0.62, 1.85 + 0.5 * traits["light"]),
    )
    coat = _coat(traits["red"])
    stretch = 1.6 ** traits["elongated"]
    length, height = 0.4 * stretch, 0.37 / stretch  # the body's area is the same in all
    body = -0.1 - 0.05j
    head = body + length + 0.06 + 0.17j

    _legs(canvas, traits, body + 0.09, length, height, 0.55 * coat, side=-1)
    _tail(canvas, traits, body - length + 0.03 - 0.03j, coat)
    _spikes(canvas, traits, body, length, height)
    _legs(canvas, traits, body - 0.03, length, height, coat, side=1)
    canvas.ellipsoid(body, length, height, _markings(traits, coat, length, height, canvas.pixel))
    _ears(canvas, traits, head, coat)
    canvas.ellipsoid(head, 0.245, 0.225, coat)
    _face(canvas, traits, head)
    return canvas.image()


def _shares(factors: ArrayLike) -> dict[str, float]:
    """Each factor as a share of its range."""
    values = np.asarray(factors, float)
    low, high = FACTOR_RANGE
    if values.shape != (len(FACTORS),):
        raise CocogError(f"A creature needs one value for each of {', '.join(FACTORS)}.")
    for name, value in zip(FACTORS, values, strict=True):
        if not low <= value <= high:
            raise CocogError(f"A creature's {name} is {value:g}. Keep it from {low:g} to {high:g}.")
    return dict(zip(FACTORS, ((values - low) / (high - low)).tolist(), strict=True))


def _coat(red: float) -> np.ndarray:
    """A colour from blue through violet to red, all of one luminance."""
    stops = np.linspace(0, 1, len(_BLUE_TO_RED))
    colour = np.array([np.interp(red, stops, channel) for channel in _BLUE_TO_RED.T])
    return (colour * 0.24 / (colour @ _LUMINANCE)).astype(np.float32)


def _markings(
    traits: Traits, coat: np.ndarray, length: float, height: float, pixel: float
) -> Pattern:
    """Dark stripes under pale spots. Both gain in size and contrast, and wrap round the body."""
    striped, spotted = traits["striped"], traits["spotted"]

    def pattern(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        girth = np.sqrt(np.maximum(1 - 0.8 * u * u, 0.05))
        around = np.arcsin(np.clip(0.8 * v / girth, -1, 1)) * girth * height * 1.15
        along = np.arcsin(np.clip(0.75 * u, -1, 1)) * length * 1.25

        bands = (along - 0.1 * v * v * (u + 0.5)) / 0.155 + 0.5 * traits["stripe_phase"]
        off_stripe = np.abs(bands - np.rint(bands)) * 0.155
        stripes = np.clip(0.5 + (0.009 + 0.029 * striped - off_stripe) / (1.3 * pixel), 0, 1)
        stripes *= 0.97 * (1 - (1 - striped) ** 2.5)

        lattice = (along + 1j * around) * cmath.rect(1 / 0.17, 0.35) + 0.5 * traits["spot_phase"]
        rows = lattice.imag / 0.866
        columns = lattice.real + 0.5 * np.rint(rows)
        off_spot = np.hypot(columns - np.rint(columns), 0.866 * (rows - np.rint(rows))) * 0.17
        spots = np.clip(0.5 + (0.014 + 0.036 * spotted - off_spot) / (1.3 * pixel), 0, 1)
        spots *= spotted**0.7

        skin = coat[:, None, None] * (1 - stripes)
        return skin + spots * (np.array(_IVORY, np.float32)[:, None, None] - skin)

    return pattern


def _legs(
    canvas: Canvas,
    traits: Traits,
    body: complex,
    length: float,
    height: float,
    colour: np.ndarray,
    side: int,
) -> None:
    """The near (`side` 1) or far (-1) pair of legs."""
    reach = 0.03 + 0.4 * traits["long_legged"]
    for end in (-1, 1):
        hip = body + 0.47 * length * end - 0.55j * height
        swing = 0.1 * traits["stride"] * side * end + 0.06 * end
        foot = hip + swing * reach - 1j * (0.45 * height + reach + 0.012 * side)
        knee = (hip + foot) / 2 + 0.06 * reach * end
        canvas.limb([hip, knee, foot], [0.07, 0.043, 0.036], colour)
        canvas.ellipsoid(foot + 0.025, 0.075, 0.04, colour, shadow=0.15)


def _tail(canvas: Canvas, traits: Traits, root: complex, colour: np.ndarray) -> None:
    joints = [root]
    for step in range(4):
        joints.append(joints[-1] + cmath.rect(0.042, 3.8 + step * 0.3 * traits["tail"]))
    canvas.limb(joints, [0.05, 0.04, 0.032, 0.026, 0.02], colour)


def _spikes(canvas: Canvas, traits: Traits, body: complex, length: float, height: float) -> None:
    """A row of horns along the back, which grow from under the skin and sharpen."""
    spiky = traits["spiky"]
    for angle in np.linspace(1.2, 2.75, 7).tolist():
        outward = complex(math.cos(angle) / length, math.sin(angle) / height)
        outward /= abs(outward)
        skin = body + complex(length * math.cos(angle), height * math.sin(angle))
        point = 0.022 - 0.019 * spiky**0.5
        tip = skin + outward * (0.27 * spiky - point)
        canvas.limb([skin - 0.06 * outward, tip], [0.058, point], _HORN, shadow=0.25)


def _ears(canvas: Canvas, traits: Traits, head: complex, coat: np.ndarray) -> None:
    half = 0.075 + 0.215 * traits["long_eared"]
    lining = np.array([0.85, 0.6, 0.55], np.float32)[:, None, None]

    def lined(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        inside = np.clip((0.75 - np.hypot(u, 1.5 * v)) * 4, 0, 0.8)
        return coat[:, None, None] + inside * (lining - coat[:, None, None])

    for side in (-1, 1):
        heading = cmath.rect(1, math.pi / 2 - 0.2 * side + 0.1 * traits["ear_angle"])
        root = head + 0.11 * side + 0.14j
        canvas.ellipsoid(root + half * heading, half * heading, 0.07, lined)


def _face(canvas: Canvas, traits: Traits, head: complex) -> None:
    smile = [head + 0.03 - 0.06j + cmath.rect(0.095, -1.57 + 0.35 * step) for step in range(-2, 3)]
    canvas.limb(smile, [0.006, 0.01, 0.012, 0.01, 0.006], _INK, shadow=0.1)
    radius = 0.034 + 0.092 * traits["big_eyed"]
    for side in (1, -1):
        eye = head + 0.025 + side * (0.065 + 0.42 * radius) + 0.035j
        pupil = eye + radius * (0.1 + 0.2 * traits["gaze"] - 0.05j)
        canvas.ellipsoid(eye, radius, radius, (0.92, 0.92, 0.9), shadow=0.3)
        canvas.ellipsoid(pupil, 0.55 * radius, 0.55 * radius, _INK, gloss=1.0, shadow=0)
