"""A cap on memory, as clusters and `ulimit -v` set it."""

import sys

from cocog_stim.core.errors import CocogError


def require_memory(gigabytes: float, what: str) -> None:
    """Refuse work at once under a lower cap, since libraries hang or abort when they reach one."""
    if sys.platform == "win32":
        return
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    if cap != resource.RLIM_INFINITY and cap < gigabytes * 1e9:
        raise CocogError(
            f"{what} reserves about {gigabytes:g} GB of virtual memory, and this process may have "
            f"{cap / 1e9:.1f} GB. Raise the limit (ulimit -v), or ask the cluster for more."
        )
