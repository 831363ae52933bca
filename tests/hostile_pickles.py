"""Reads each file that is named, and prints what came of it and the most memory that it took.

It runs in a process of its own, since without the guards it would crash or never end.
"""

import json
import resource
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

from syclops.files import FileError, load


def cost(path):
    tracemalloc.start()
    try:
        outcome = f"{len(dict(load(path)))} tensors"
    except FileError as error:
        outcome = str(error).removeprefix(f"{path}: ")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return outcome, peak


resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
threading.stack_size(256 << 10)  # so that a small file is enough to overflow it
with ThreadPoolExecutor(1) as thread:
    print(json.dumps(list(thread.map(cost, sys.argv[1:]))))
