"""Stage I on real CLIP features, and the creatures' two stages.

COCOG_DATA=<public data> python benchmarks/priors.py [clip] [creatures]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from diffusers import DDPMScheduler
from scipy.stats import spearmanr

from cocog_stim.choice.rule import probabilities
from cocog_stim.creatures import FACTORS, draw, random_factors
from cocog_stim.creatures.decode import Decoder, shipped_prior
from cocog_stim.creatures.examples import draw_examples
from cocog_stim.creatures.readout import fit_readout
from cocog_stim.priors import Prior, fit_gaussian
from cocog_stim.priors.diffusion import SCHEDULE, TIMESTEPS, DiffusionPrior
from cocog_stim.priors.guidance import ChoiceProbability, Uncertain, Values
from cocog_stim.priors.training import train_diffusion
from cocog_stim.spaces.space import Space

GUIDANCE = (0, 1, 2, 4, 8)
REPEATS = 8
TRAINING_STEPS = 2000


@dataclass(frozen=True)
class Things:
    """Three sets of objects: one for the space and priors, one for the judge, one held out."""

    pool: np.ndarray
    space: Space
    judge: Space
    held_out: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> "Things":
        features, vice = np.load(folder / "clip_vit_b32.npy"), np.load(folder / "vice_42.npy")
        order = np.random.default_rng(0).permutation(len(features))
        pool, judged, _for_tuning, held_out = np.split(order, [1000, 1534, 1662])

        def encoder(rows: np.ndarray) -> Space:
            weight, bias, _ = fit_readout(features[rows], vice[rows])
            return Space.linear("", weight, bias, [f"c{k}" for k in range(len(bias))])

        return cls(features[pool], encoder(pool), encoder(judged), features[held_out])

    @property
    def targets(self) -> np.ndarray:
        return np.repeat(self.space.project(self.held_out), REPEATS, axis=0)

    def judged(self, samples: np.ndarray) -> np.ndarray:
        """The judge's concepts. Samples get the unit length of real features first."""
        return self.judge.project(unit(samples))

    def row(self, name: str, samples: np.ndarray) -> None:
        targets, seen = self.targets, self.judged(samples)
        fidelity = (targets * seen).sum(axis=1).mean()
        mean = self.space.project(self.pool).mean(axis=0)
        cosine = (unit(targets - mean) * unit(seen - mean)).sum(axis=1).mean()
        error = np.sqrt(np.mean((targets - seen) ** 2))
        batches = unit(samples).reshape(-1, REPEATS, samples.shape[1])
        pairs = (batches @ batches.swapaxes(1, 2))[:, *np.triu_indices(REPEATS, 1)]
        print(f"{name:34} {fidelity:8.2f} {cosine:8.3f} {error:8.3f} {1 - pairs.mean():9.3f}")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def timed(work: Callable[[], np.ndarray], runs: int = 3) -> tuple[np.ndarray, float]:
    """A result, and the least CPU time of some runs."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def ddpm(prior: DiffusionPrior, targets: np.ndarray, guidance: float) -> np.ndarray:
    """The paper's sampler on the same network: 50 DDPM steps of two passes, in batches of 256."""
    scheduler = DDPMScheduler(**SCHEDULE, prediction_type="v_prediction", clip_sample=False)
    scheduler.set_timesteps(50)
    random, samples = torch.Generator().manual_seed(0), []
    for concepts in prior.condition(targets).split(256):
        points = torch.randn(len(concepts), len(prior.whitening.mean), generator=random)
        for timestep in scheduler.timesteps:
            given, free = (
                prior.network(points, timestep / TIMESTEPS, concepts, torch.tensor(flag))
                for flag in (1.0, 0.0)
            )
            guided = (1 + guidance) * given - guidance * free
            points = scheduler.step(guided, timestep, points, generator=random).prev_sample
        samples.append(points)
    return prior.whitening.restore(torch.cat(samples).numpy())


def fidelity_and_speed(things: Things, gaussian: Prior, diffusion: DiffusionPrior) -> None:
    targets, rng = things.targets, np.random.default_rng(1)
    seeds = range(len(targets))
    print("Target: fidelity well above random images and rising, diversity falling")
    print(f"{'':34} fidelity   cosine    error diversity")
    things.row("random images", things.pool[rng.integers(len(things.pool), size=len(targets))])
    things.row("the held-out images themselves", np.repeat(things.held_out, REPEATS, axis=0))
    for prior in (gaussian, diffusion):
        for w in GUIDANCE:
            things.row(f"{prior.kind}, w = {w}", prior.sample(targets, seeds, guidance=w))
        things.row(f"{prior.kind}, Values", prior.sample(targets, seeds, goals=[Values(targets)]))

    print("\nTarget: at least 5 times faster than 50 DDPM steps, at equal fidelity")
    seconds = []
    for w in (0.5, 1, 2):
        samples, spent = timed(partial(ddpm, diffusion, targets, w), runs=1)
        things.row(f"50 DDPM steps, w = {w}", samples)
        seconds.append(spent)
    print(f"50 DDPM steps: {min(seconds):.2f} s for {len(targets)} samples")
    for prior in (diffusion, gaussian):
        spent = timed(partial(prior.sample, targets, seeds, guidance=4))[1]
        print(f"{prior.kind}, w = 4: {spent:.2f} s, {min(seconds) / spent:.1f} times faster")


def choice_goals(things: Things, prior: Prior) -> None:
    """Print how well goals on choices are met, without and with steering."""
    concepts = things.space.project(things.held_out)
    seeds, trials = range(len(concepts)), np.arange(3 * len(concepts)).reshape(-1, 3)
    references = np.stack([np.roll(concepts, 1, axis=0), np.roll(concepts, 2, axis=0)], axis=1)
    wanted = np.resize([0.1, 0.3, 0.5, 0.7, 0.9], len(concepts))

    def miss(queries: np.ndarray) -> float:
        stimuli = np.concatenate([queries[:, None], references], axis=1).reshape(trials.size, -1)
        return np.abs(probabilities("2afc", stimuli, trials)[:, 0] - wanted).mean()

    def favourite(stimuli: np.ndarray) -> float:
        return probabilities("odd-one-out", stimuli, trials[: len(stimuli) // 3]).max(1).mean()

    plain = prior.sample(concepts, seeds)
    for name, goal, measure in (
        ("mean miss of the choice probability", ChoiceProbability(references, wanted), miss),
        ("probability of a triplet's favourite", Uncertain(), favourite),
    ):
        steered = prior.sample(concepts, seeds, goals=[goal])
        print(
            f"{prior.kind}, {name}: unsteered {measure(things.judged(plain)):.3f}, steered "
            f"{measure(things.judged(steered)):.3f} by the judge, "
            f"{measure(things.space.project(steered)):.3f} by the space"
        )


def clip() -> None:
    things = Things.load(Path(os.environ["COCOG_DATA"]) / "things")
    start = time.process_time()
    gaussian = fit_gaussian(things.pool, things.space)
    fitted = time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Path(scratch) / "checkpoint"
        run = train_diffusion(things.pool, things.space, checkpoint, steps=TRAINING_STEPS, seed=0)
    print(
        f"gaussian: fitted in {fitted - start:.1f} s; diffusion: {TRAINING_STEPS} steps in "
        f"{time.process_time() - fitted:.0f} s, held-out loss {run.loss:.3f} at {run.best_step}\n"
    )
    fidelity_and_speed(things, gaussian, run.prior)
    print()
    for prior in (gaussian, run.prior):
        choice_goals(things, prior)


def creatures() -> None:
    prior, decoder, rng = shipped_prior(), Decoder.load(), np.random.default_rng(0)
    test = draw_examples(304, seed=0, purpose="test")
    encoded = np.mean((prior.space.project(test.features) - test.factors) ** 2, axis=0)
    decoded = np.mean((decoder.factors(test.features) - test.factors) ** 2, axis=0)
    print("factor       R2 of space  RMS error  R2 of decoder")
    for k, name in enumerate(FACTORS):
        space_fit, decoder_fit = 1 - np.array([encoded[k], decoded[k]]) / test.factors[:, k].var()
        print(f"{name:12} {space_fit:11.3f} {encoded[k] ** 0.5:10.3f} {decoder_fit:14.3f}")

    count, levels = 200, np.linspace(0.15, 1.85, 7)
    continua, swept = np.arange(count), np.arange(count) % len(FACTORS)
    requests = np.repeat(random_factors(rng, count)[:, None], len(levels), axis=1)
    requests[continua, :, swept] = levels
    flat = requests.reshape(-1, len(FACTORS))
    for name, sharing in (("one seed a continuum", len(levels)), ("one seed a level", 1)):
        embeddings = prior.sample(flat, np.arange(len(flat)) // sharing, goals=[Values(flat)])
        true = decoder.factors(embeddings).reshape(requests.shape)
        ranks = np.array([spearmanr(levels, row).statistic for row in true[continua, :, swept]])
        changes = np.abs(true[:, -1] - true[:, 0])
        target = changes[continua, swept]
        leak = np.mean((changes.sum(axis=1) - target) / (len(FACTORS) - 1) / target)
        print(
            f"{name}: rank correlation of at least 0.9 in {np.mean(ranks >= 0.9):.0%} (target 90%),"
            f" other factors change {leak:.1%} (at most 15%),"
            f" RMS error {np.sqrt(np.mean((true - requests) ** 2)):.3f}"
        )
    seconds = timed(lambda: np.array([draw(row, 0) for row in test.factors[:30]]))[1]
    print(f"drawing at 256 px: {1000 * seconds / 30:.0f} ms")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("clip", "creatures"):
        {"clip": clip, "creatures": creatures}[part]()
