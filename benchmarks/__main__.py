import importlib

import click

from benchmarks import page

FAMILIES = ("abs_diff",)


@click.command()
@click.argument("families", nargs=-1, type=click.Choice(FAMILIES))
def main(families):
    """Run the named families, or else run all and rewrite docs/performance.md."""
    results = {}
    for name in families or FAMILIES:
        module = importlib.import_module(f"benchmarks.{name}")
        title = module.__doc__.splitlines()[0]
        print(f"\n{title}\n{page.row(page.HEADER)}")
        for result in module.run():
            results.setdefault(title, []).append(result)
            print(page.row(page.cells(result)), flush=True)
    if not families:
        page.write(results)


main()
