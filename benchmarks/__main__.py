import importlib

import click

from benchmarks import harness, page

FAMILIES = (
    "abs_diff",
    "extrema",
    "sums",
    "statistics",
    "products",
    "functions",
    "comparing",
    "judging",
    "everyday",
    "casts",
    "files",
    "distributed",
    "scaling",
)


@click.command()
@click.argument("families", nargs=-1, type=click.Choice(FAMILIES))
@click.option("-k", "cases", default="", help="Time only the cases that match this regex.")
@click.option("--without", multiple=True, help="Leave out a peer.")
def main(families, cases, without):
    """Run the named families, or else run all and rewrite docs/performance.md."""
    harness.selection.update(cases=cases, without=without)
    results = {}
    for name in families or FAMILIES:
        module = importlib.import_module(f"benchmarks.{name}")
        title = module.__doc__.splitlines()[0]
        print(f"\n{title}\n{page.row(page.HEADER)}")
        for result in filter(None, module.run()):
            results.setdefault(title, []).append(result)
            print(page.row(page.cells(result)), flush=True)
    if not (families or cases or without):
        page.write(results)


if __name__ == "__main__":
    main()
