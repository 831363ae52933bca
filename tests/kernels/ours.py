"""syclops's own functions under `check`, with nothing excused."""

from functools import partial

import syclops

_NEEDED = {"cast": {"dtype": "int16"}, "group": {"num_groups": 5}}


def check_against_itself(function, dtype, **options):
    ours = partial(function, **_NEEDED.get(function.__name__.partition("_")[0], {}))
    # Fixed shapes have no batch.
    same_bits = ["rerun", "layout"] if options.get("shapes") else ["rerun", "layout", "batch"]
    syclops.check(ours, ours, dtypes=dtype, domain="all", same_bits=same_bits, **options)
