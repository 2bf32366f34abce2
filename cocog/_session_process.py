"""The process in which `Study.run` shows a session.

Its timing is then free of the script's threads, and the script is free of the graphics driver:
importing parts of torch after Mesa crashes Python.
"""

import json
import logging
import sys
from dataclasses import asdict

from cocog._output import working
from cocog._study import Study
from cocog_stim.core.errors import CocogError
from cocog_stim.core.progress import log

if __name__ == "__main__":
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        with working():
            told = asdict(Study.open(sys.argv[1])._run_here(*json.loads(sys.argv[2])))
    except (CocogError, OSError) as error:
        told = {"error": str(error)}
    print(f"\n{json.dumps(told, default=str)}")
