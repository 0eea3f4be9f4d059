#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Print the JSON results of kunit.py as flat TAP, one line for each case."""

import json
import sys
from typing import Any, Iterator


def cases(group: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    """Yield the name and status of each case in and below a group."""
    for case in group["test_cases"]:
        yield prefix + case["name"], case["status"]
    for child in group["sub_groups"]:
        yield from cases(child, f"{prefix}{child['name']}: ")


def main(path: str) -> None:
    try:
        with open(path, encoding="utf-8") as file:
            results = list(cases(json.load(file), ""))
    except FileNotFoundError:
        sys.exit("kunit.py gave no results")

    for number, (name, status) in enumerate(results, 1):
        verdict = "ok" if status in ("PASS", "SKIP") else "not ok"
        print(f"{verdict} {number} - {name}" + " # SKIP" * (status == "SKIP"))
    print(f"1..{len(results)}")


if __name__ == "__main__":
    main(sys.argv[1])
