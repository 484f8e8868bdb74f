"""The options that turn `train` and `score` to a whole site."""

import argparse


def add_site_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a whole site").add_argument
    add("--manifest", metavar="SITE.toml", help="run every unit that this file lists")
    add("--jobs", type=int, metavar="N", help="local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster; its workers must see the same files")


def wants_site(args: argparse.Namespace, needed: dict[str, object]) -> bool:
    """`needed` holds the arguments that one unit cannot do without, and that a manifest replaces."""
    from lagwatch.shared_format import InputError

    if args.manifest:
        if any(needed.values()) or args.output or args.report:
            raise InputError("with --manifest, the manifest names every file; give no others")
        if args.jobs is not None and args.jobs < 1:
            raise InputError("--jobs must be at least 1")
        return True
    if args.jobs is not None or args.scheduler:
        raise InputError("--jobs and --scheduler go with --manifest")
    if absent := [name for name, value in needed.items() if not value]:
        raise InputError(f"give {' and '.join(absent)}, or --manifest; --help has examples")
    return False
