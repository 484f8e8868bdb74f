"""The `lagwatch` command: picks the subcommand and turns errors into messages and exit codes."""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence

COMMANDS = {
    "demo": "watch the whole path on a simulated plant",
    "train": "turn plant history into a model",
    "score": "back-test a model on history",
    "replay": "prove that the runtime agrees with the trainer, bit for bit",
    "inspect": "show what a model holds",
    "compare": "show how two models differ on the same data",
    "browse": "list and search an OPC UA server's numeric tags",
    "trust": "trust an OPC UA server's certificate",
    "record": "collect training history from a server",
    "init": "write a gateway config for a model and a server",
    "check": "go through the go/no-go list before commissioning",
    "run": "run the gateway",
    "simulate": "serve a data file or a simulated plant over OPC UA",
}

_EXAMPLES = """examples:
  lagwatch demo
  lagwatch train history.csv -o reactor.lwm --report reactor.html
  lagwatch init reactor.lwm opc.tcp://plc:4840 -o gateway.toml
  lagwatch run gateway.toml

`lagwatch COMMAND --help` explains a command.
Exit codes: 0 success, 1 a check or the job failed, 2 bad input."""

_EXTRA_OF_MODULE = {
    **dict.fromkeys(
        ("jinja2", "PIL", "polars", "python_calamine", "scipy", "threadpoolctl", "xxhash"), "train"
    ),
    "paho": "mqtt",
    "prometheus_client": "metrics",
    "distributed": "dask",
}


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"lagwatch {version('lagwatch')}")
        parser.exit()


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lagwatch",
        description="Multivariate process monitoring for industrial edge gateways.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        suggest_on_error=True,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def command_parser(name: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"lagwatch.tools.commands.{name}")
    parser = argparse.ArgumentParser(
        f"lagwatch {name}", formatter_class=argparse.RawDescriptionHelpFormatter, suggest_on_error=True
    )
    parser.description, _, parser.epilog = (module.__doc__ or "").partition("\n\n")
    module.add_arguments(parser)
    parser.set_defaults(run_command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if not argv or argv[0] not in COMMANDS:
        overview = _overview()
        overview.parse_args(argv)
        overview.print_help()
        return 2
    args = command_parser(argv[0]).parse_intermixed_args(argv[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tags have names in any script, and Windows gives a redirected stream its local code page.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lagwatch").setLevel(logging.INFO)
    return _run(args.run_command, args)


def _run(command: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    from lagwatch.shared_format import InputError, JobError

    try:
        code = command(args)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), 2)
    except JobError as error:
        return _fail(str(error), 1)
    except ModuleNotFoundError as error:
        if (extra := _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])) is None:
            raise
        install = f'pip install ".[{extra}]"'
        return _fail(f"this needs lagwatch[{extra}]. In the lagwatch source folder, run: {install}", 2)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        return _fail(f"{error.filename}: {error.strerror}", 2)
    except OSError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return 130
    return code


def _fail(message: str, code: int) -> int:
    print(f"lagwatch: {message}", file=sys.stderr)
    return code
