"""Which models retouching needs, and about how long it takes on this computer."""

import time

from cocog_stim.backbones import DINO_OBJECT, SAM, SIGLIP, weights_of

_PASS = 35e9
"""The arithmetic of one picture in SigLIP, in floating-point operations."""
_LOADING = 25


def models(backbone: str) -> list[str]:
    """Those that it needs beside the space's backbone."""
    from cocog_stim.renderers.retouch.judge import judge_of

    return [DINO_OBJECT, SAM, judge_of(backbone)]


def seconds(backbone: str, *, surveys: int, routes: int, pictures: int) -> float:
    """From the speed of a matrix product here. `pictures` counts those that are embedded."""
    import torch

    from cocog_stim.core.devices import pick_device, quickened
    from cocog_stim.renderers.retouch.eye import PROBES
    from cocog_stim.renderers.retouch.steering import KNOTS, STEPS

    def one_pass(layer: torch.nn.Linear) -> float:
        inputs, times = layer.weight.new_ones(196, 768), []
        for _ in range(12):
            began = time.perf_counter()
            layer(inputs).sum().item()
            times.append(time.perf_counter() - began)
        return 1.3 * min(times) * _PASS / (2 * 196 * layer.weight.numel())

    layer = torch.nn.Linear(768, 3072, device=pick_device()).requires_grad_(False)
    size = max(1, weights_of(backbone).bytes / weights_of(SIGLIP).bytes)
    exact, quick = size * one_pass(layer), size * one_pass(quickened(layer)) + 0.05
    survey, route = 2 * PROBES * quick + 4 * exact, (5 * STEPS + 2 * KNOTS + 2) * quick
    return round(_LOADING + surveys * survey + routes * route + pictures * exact)
