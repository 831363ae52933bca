import importlib
import os
import pickle
import re
import subprocess
import sys
import tempfile

import click

from benchmarks import harness, page

FAMILIES = (
    "abs_diff",
    "pictures",
    "extrema",
    "sums",
    "statistics",
    "products",
    "functions",
    "precisions",
    "comparing",
    "judging",
    "everyday",
    "start_up",
    "casts",
    "files",
    "distributed",
    "scaling",
    "survey",
)
_HEADLINED = (
    "abs_diff",
    "pictures",
    "extrema",
    "sums",
    "products",
    "functions",
    "precisions",
    "comparing",
    "everyday",
    "casts",
    "survey",
)
# For our kernels and for each peer.
_AVX2 = {
    "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


@click.command()
@click.argument("families", nargs=-1, type=click.Choice(FAMILIES))
@click.option("-k", "cases", default="", help="Time only the cases that match this regex.")
@click.option("--without", multiple=True, help="Leave out a peer.")
@click.option("--save", type=click.File("wb"), help="Also pickle the results.")
def main(families, cases, without, save):
    """Run the named families, or else run all and rewrite docs/performance.md."""
    harness.selection.update(cases=cases, without=without)
    harness.keep_freed_memory()
    results = {}
    for name in families or FAMILIES:
        title = title_of(name)
        print(f"\n{title}\n{page.row(page.HEADER)}")
        for result in filter(None, importlib.import_module(f"benchmarks.{name}").run()):
            results.setdefault(title, []).append(result)
            print(page.row(page.cells(result)), flush=True)
    if save:
        pickle.dump(results, save)
    if not (families or cases or without):
        page.write(results, under_avx2(results) if page.has_avx512() else {})


def title_of(family):
    return importlib.import_module(f"benchmarks.{family}").__doc__.splitlines()[0]


def under_avx2(results):
    pictures = [result.case for result in results[title_of("pictures")]]
    cases = "|".join(f"^{re.escape(case)}$" for case in (*page.headlines(results), *pictures))
    with tempfile.NamedTemporaryFile() as file:
        command = [
            sys.executable,
            "-m",
            "benchmarks",
            *_HEADLINED,
            "-k",
            cases,
            "--save",
            file.name,
        ]
        subprocess.run(command, env={**os.environ, **_AVX2}, check=True)
        return pickle.load(file)


if __name__ == "__main__":
    main()
