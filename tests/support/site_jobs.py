"""Jobs that a spawned process can import."""

import os
import time

from lagwatch.tools.site.execution import Standing


def die_if_asked(args):
    if args.die:
        os._exit(9)
    return Standing()


def name_own_process(_args):
    time.sleep(0.5)  # long enough for any other process to take a job
    return Standing(details=os.getpid())
