#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Kbuild's CHECK: run sparse, and fail for what it finds in lines that we wrote.

STOCK names the unpatched source. Each file whose stem is a word of PLANT gets a
__user error at its end, which sparse finds only if it gets that far.
"""

import difflib
import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SPARSE = [
    "sparse",
    # Otherwise Kbuild takes Debian's sparse for too old, and skips the check.
    "-D__typeof_unqual__=__typeof__",
    # Otherwise MODULE_LICENSE() is an error.
    "-D__builtin_strlen(s)=(sizeof(s) - 1)",
    "-fmax-warnings=unlimited",
    "-fmax-errors=unlimited",
]
PLANTED = "int planted(int __user *p);\nint planted(int __user *p) { return *p; }\n"
FINDING = re.compile(r"(.+?):(\d+):\d+: (warning|error): ")


@functools.cache
def stock_lines(name: str) -> set[int]:
    """The numbers of this file's lines that the unpatched source has too."""
    path = Path(name).resolve()
    lines = path.read_bytes().splitlines()
    # Generated files are nobody's lines.
    if path.is_relative_to(Path.cwd()):
        return set(range(1, len(lines) + 1))

    tree = Path(os.environ["srctree"]).resolve()
    stock = Path(os.environ["STOCK"], os.path.relpath(path, tree))
    if not path.is_relative_to(tree) or not stock.is_file():
        return set()

    matcher = difflib.SequenceMatcher(None, stock.read_bytes().splitlines(), lines)
    return {block.b + i + 1
            for block in matcher.get_matching_blocks() for i in range(block.size)}


def sparse(arguments: list[str], prologue: str) -> list[re.Match[str]]:
    """Check the last argument, with some text in front of it."""
    source = arguments[-1]
    text = f'{prologue}#include "{Path(source).resolve()}"\n'
    if Path(source).stem in os.environ.get("PLANT", "").split():
        text += PLANTED

    with tempfile.NamedTemporaryFile("w", suffix=".c") as wrapper:
        wrapper.write(text)
        wrapper.flush()
        run = subprocess.run(SPARSE + arguments[:-1] + [wrapper.name],
                             stderr=subprocess.PIPE, text=True, check=False)
    if run.returncode:
        sys.exit(f"{source}: error: sparse failed:\n{run.stderr}")
    lines = run.stderr.replace(wrapper.name, f"{source} (planted)").splitlines()
    return [m for m in map(FINDING.match, lines) if m]


def is_ours(finding: re.Match[str]) -> bool:
    name = finding[1]
    return name.endswith("(planted)") or int(finding[2]) not in stock_lines(name)


def main(arguments: list[str]) -> int:
    findings = sparse(arguments, "")
    failures = {f.string for f in findings if is_ours(f)}

    # An error mutes the warnings after it, and the stock perf core has errors
    # about __rcu. So look again without that, when no error may remain.
    if any(f[3] == "error" for f in findings):
        findings = sparse(arguments, "#undef __rcu\n#define __rcu\n")
        failures |= {f.string for f in findings if f[3] == "error" or is_ours(f)}

    for line in sorted(failures):
        print(line, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
