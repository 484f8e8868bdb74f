"""Go through the go/no-go list for a gateway config: the models, the connection, every tag, the time that a
read takes, and live values against the training data. The exit code is 0 for go and 1 for no-go.

examples:
  lagwatch check gateway.toml
  lagwatch check gateway.toml --watch 10min --json
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from lagwatch.tools.commissioning.findings import Finding
from lagwatch.tools.console import Progress, print_json, printable
from lagwatch.tools.data_options import seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the gateway's TOML file")
    add("--watch", type=seconds, metavar="TIME", help="how long to watch live values (default: up to 20s)")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    import asyncio

    from lagwatch.runtime.config_file import load_config
    from lagwatch.tools.commissioning.checklist import run_checks

    findings = asyncio.run(run_checks(load_config(args.config), args.watch, Progress(5)))
    go = all(finding.verdict != "fail" for finding in findings)
    if args.json:
        print_json({"go": go, "findings": findings})
    else:
        _print_list(findings)
    return 0 if go else 1


def _print_list(findings: Sequence[Finding]) -> None:
    monitor = None
    for finding in findings:
        if finding.monitor != monitor:
            monitor = finding.monitor
            print(f"\nMonitor {monitor}")
        verdict = finding.verdict.upper() if finding.verdict in ("warn", "fail") else finding.verdict
        print(f"{verdict}  {finding.check:<10}  {printable(finding.detail)}")
        if finding.advice:
            print(f"{'':18}-> {printable(finding.advice)}")
    failures, warnings = (sum(each.verdict == verdict for each in findings) for verdict in ("fail", "warn"))
    if failures:
        print(f"\nNO-GO: {failures} to mend. Then check again.")
    else:
        print(f"\nGO, with {warnings} to look into." if warnings else "\nGO.")
