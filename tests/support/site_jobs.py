"""Jobs that a spawned process can import."""

import os

from lagwatch.tools.site.execution import Standing


def die_if_asked(args):
    if args.die:
        os._exit(9)
    return Standing()
