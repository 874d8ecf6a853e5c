"""Runs correct PyTorch scenarios in one process: python tests/gpu/jobs/scenarios NAME...

A name is MODULE.FUNCTION, or MODULE for all of its SCENARIOS. A scenario checks what it can by itself, and
returns what must be as it is natively. That is printed as one line: RESULT MODULE.FUNCTION JSON.

The job is a folder so that its modules find each other under `python -I` too.
"""

import gc
import importlib
import json
import sys
import traceback

import torch


def scenarios_named(name):
    module_name, _, function_name = name.partition(".")
    module = importlib.import_module(module_name)
    return [getattr(module, function_name)] if function_name else module.SCENARIOS


def passes(scenario):
    """A scenario that fails does not hide those after it."""
    name = f"{scenario.__module__}.{scenario.__name__}"
    gc.collect()  # An earlier scenario's graphs must not be destroyed in the middle of a capture.
    torch.manual_seed(0)
    try:
        result = scenario()
        torch.cuda.synchronize()
    except Exception as error:
        traceback.print_exc()
        line = traceback.extract_tb(error.__traceback__)[:2][-1].lineno
        print(f"FAILED {name}, line {line}: {error!r:.300}", flush=True)
        return False
    print("RESULT", name, json.dumps(result), flush=True)
    return True


if __name__ == "__main__":
    torch.cuda.init()
    passed = [passes(scenario) for name in sys.argv[1:] for scenario in scenarios_named(name)]
    sys.exit(0 if all(passed) else 1)
