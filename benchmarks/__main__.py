"""Run groups of benchmarks, and print a Markdown table for each."""

import argparse
import importlib
import pkgutil

from benchmarks import groups, report


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(groups.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(known)}; by default all")
    parser.add_argument("--write", action="store_true", help="replace the tables in docs/benchmarks.md")
    arguments = parser.parse_args()
    for name in arguments.groups:
        if name not in known:
            parser.error(f"unknown group {name!r}; choose from {', '.join(known)}")

    for name in arguments.groups or known:
        group = importlib.import_module(f"{groups.__name__}.{name}")
        title = group.__doc__.splitlines()[0].rstrip(".")
        print(f"## {title}\n", flush=True)
        text = f"{report.table(list(group.run()))}\n\n{report.machine()}"
        print(text, end="\n\n", flush=True)
        if arguments.write:
            report.write(name, title, text)


if __name__ == "__main__":
    main()
