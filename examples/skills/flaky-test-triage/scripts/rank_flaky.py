#!/usr/bin/env python3
"""Rank the tests that both pass and fail in JUnit XML reports of one commit."""

import argparse
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

# The accepted chance that an unfixed test passes all its confirming runs by luck.
LUCK = 0.05


@dataclass
class History:
    """The outcomes of one test, with its failures counted by message."""

    passes: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    @property
    def runs(self) -> int:
        return self.passes + self.failures.total()

    @property
    def rate(self) -> float:
        return self.failures.total() / self.runs

    def record(self, case: ElementTree.Element) -> None:
        if case.find("skipped") is not None:
            return
        problems = case.findall("failure") + case.findall("error")
        if not problems:
            self.passes += 1
            return
        message = problems[0].get("message") or problems[0].text or ""
        self.failures[message.strip().partition("\n")[0] or "(no message)"] += 1


def describe(name: str, history: History) -> str:
    clean_runs = math.ceil(math.log(LUCK) / math.log(1 - history.rate))
    message, _ = history.failures.most_common(1)[0]
    return (
        f"{name}: failed {history.failures.total()} of {history.runs} ({history.rate:.0%}); "
        f"{clean_runs} clean runs would show a fix\n    {message}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="one report for each run")
    histories: defaultdict[str, History] = defaultdict(History)
    for report in parser.parse_args().reports:
        try:
            cases = ElementTree.parse(report).iter("testcase")
        except (OSError, ElementTree.ParseError) as error:
            parser.error(f"cannot read {report}: {error}")
        for case in cases:
            name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
            histories[name].record(case)

    flaky = [name for name, history in histories.items() if history.passes and history.failures]
    for name in sorted(flaky, key=lambda name: (-histories[name].rate, name)):
        print(describe(name, histories[name]))
    print(f"{len(flaky)} of {len(histories)} tests both passed and failed")


if __name__ == "__main__":
    main()
