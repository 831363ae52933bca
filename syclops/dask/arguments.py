"""What `help()` says of the arguments that differ on Dask."""

ON_ANY_WORKER = {
    "device": 'A filter string such as "gpu", which each worker resolves for itself. By default it'
    " is that worker's SYCLOPS_DEVICE."
}
ON_DASK = ON_ANY_WORKER | {
    "x": "A Dask array with known chunk sizes, or anything that syclops takes as an array."
}
