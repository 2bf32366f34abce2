"""Stage I: from concepts `c` to embeddings `h`. Importing this package loads no model library."""

from pathlib import Path

from cocog_stim.core.errors import CocogError
from cocog_stim.priors.gaussian import GaussianPrior, fit_gaussian
from cocog_stim.priors.prior import FORMAT, VERSION, Prior, read_arrays
from cocog_stim.spaces.space import Space

__all__ = ["Prior", "fit_gaussian", "load_prior"]


def load_prior(path: Path, space: Space) -> Prior:
    """The prior in a file, which must have been made for `space`."""
    about, arrays = read_arrays(path, FORMAT, VERSION)
    if about.get("space") != space.hash:
        raise CocogError(
            f"{path} was made for another concept space. Use that space, or make a prior for "
            "this one with: cocog prior train"
        )
    if about["kind"] == "diffusion":
        from cocog_stim.priors.diffusion import DiffusionPrior

        return DiffusionPrior(space, arrays)
    return GaussianPrior(space, arrays)
