"""Make a bank's batches in several processes, on this computer's GPUs or on a Slurm cluster.

A shard stores what one process would, so the bank is the same, and a shard that dies is simply
started again. It reports by leaving a small file for each batch.
"""

import os
import shlex
import shutil
import sys
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cocog_stim.backbones import load_backbone, weights_of
from cocog_stim.backbones.catalogue import model_folder
from cocog_stim.continua.picking import Job
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log
from cocog_stim.io.files import write_bytes
from cocog_stim.renderers.base import Renderer

FOLDER = ".shards"
MAX_SHARDS, STARTS = 256, 3
_WEEK = 7 * 24 * 60
_ERROR = "error.txt"

Slurm = Mapping[str, str | int]


def check_shards(shards: int, slurm: Slurm | None) -> None:
    if not 1 <= shards <= MAX_SHARDS:
        raise CocogError(f"--shards is {shards}. Use 1 to {MAX_SHARDS}.")
    if (shards > 1 or slurm is not None) and os.name == "nt":
        raise CocogError("Shards run through submitit, which needs Linux or macOS. Leave them out.")
    if slurm is not None and not shutil.which("srun"):
        raise CocogError("--slurm needs Slurm's commands, and srun is not on this computer's PATH.")


def dismiss_shards(bank: Path) -> None:
    """Remove the shards' folder. Any that outlived a killed build stop when they see that."""
    shutil.rmtree(bank / FOLDER, ignore_errors=True)


def make_in_shards(
    renderer: Renderer, batches: Sequence[Job], shards: int, slurm: Slurm | None
) -> Iterator[int]:
    """Have every batch of work done, and yield each one's number when it is done."""
    if not weights_of(renderer.space.backbone).cached:  # a cluster's nodes may be offline
        load_backbone(renderer.space.backbone)
    for name in renderer.models:
        model_folder(name)
    folder = renderer.bank / FOLDER / uuid.uuid4().hex[:8]
    shards, left = min(shards, len(batches)), set(range(len(batches)))
    starts = dict.fromkeys(range(shards), 0)
    jobs: dict[int, Any] = {}
    try:
        while left:
            ended = [shard for shard in starts if shard not in jobs or jobs[shard].done()]
            done = left & {int(path.stem) for path in folder.glob("[0-9]*.done")}
            left -= done
            yield from done
            if (folder / _ERROR).is_file():
                raise CocogError((folder / _ERROR).read_text(encoding="utf-8"))
            for shard in ended:
                if own := {n: batches[n] for n in sorted(left) if n % shards == shard}:
                    _note_restart(shard, starts[shard], jobs.get(shard))
                    starts[shard] += 1
                    jobs[shard] = _submit(renderer, own, folder, shard, slurm)
            time.sleep(0.2)
        for job in jobs.values():
            job.wait()
    finally:
        for job in jobs.values():
            if not job.done():
                job.cancel(check=False)
    dismiss_shards(renderer.bank)


def _note_restart(shard: int, starts: int, job: Any) -> None:
    if starts == STARTS:
        raise CocogError(
            f"Shard {shard + 1} died {STARTS} times. Its last words are in {job.paths.stderr}. "
            "What is made so far is kept: mend the cause and run cocog bank again."
        )
    if starts:
        log.warning("Shard %d ended before its work was done, so it starts again.", shard + 1)


def _submit(
    renderer: Renderer,
    batches: Mapping[int, Job],
    folder: Path,
    shard: int,
    slurm: Slurm | None,
) -> Any:
    import submitit

    if slurm is None:
        python = shlex.join(["env", f"CUDA_VISIBLE_DEVICES={_gpu(shard)}", sys.executable])
        local = submitit.LocalExecutor(folder, python=python)
        local.update_parameters(timeout_min=_WEEK)
        return local.submit(_work, batches, folder)
    cluster = submitit.SlurmExecutor(folder)
    on_gpu = renderer.wants_gpu
    gpus = (
        {"gpus_per_node": 1} if on_gpu and not any("gpu" in k or k == "gres" for k in slurm) else {}
    )
    cluster.update_parameters(job_name="cocog-bank", time=240, mem="32G", cpus_per_task=4, **gpus)
    known = cluster._valid_parameters()
    cluster.update_parameters(
        **{key: value for key, value in slurm.items() if key in known},
        additional_parameters={key: value for key, value in slurm.items() if key not in known},
    )
    try:
        return cluster.submit(_work, batches, folder)
    except submitit.core.utils.FailedJobError as error:
        raise CocogError(f"Slurm refused the job: {str(error).strip()}. Check --slurm.") from None


def _gpu(shard: int) -> str:
    """The shard's turn among the GPUs that this process may use, as CUDA names it."""
    import torch

    names = [str(number) for number in range(torch.cuda.device_count())]
    if names and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")):
        names = visible.split(",")[: len(names)]
    return names[shard % len(names)] if names else ""


def _work(batches: Mapping[int, Job], folder: Path) -> None:
    try:
        for number, job in batches.items():
            if not folder.is_dir():
                return
            job.run()
            (folder / f"{number}.done").touch()
    except CocogError as error:
        write_bytes(folder / _ERROR, str(error).encode())
