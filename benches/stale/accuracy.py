#!/usr/bin/env python3
"""Scores `mcp-evidence stale` against an independent parser. docs/stale.md has the method and the figures.

It cites code in the files that differ between each pair of neighbouring revisions, and fetches nothing.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True
from units import UnitIndex, Unit, parse_python

SUFFIXES = {"python": (".py",), "typescript": (".ts", ".tsx")}
FRESH = ("unchanged", "moved", "cosmetic")


@dataclass
class Case:
    file: str
    unit: Unit
    # The file and unit that it became, or None if it changed.
    now: tuple[str, Unit] | None
    same_bytes: bool


def run_git(repo: Path, *args: str) -> bytes:
    return subprocess.run(["git", "-C", repo, *args], check=True, capture_output=True).stdout


def read_files(repo: Path, rev: str, paths: list[str]) -> dict[str, str]:
    listed = set(run_git(repo, "ls-tree", "-rz", "--name-only", rev).decode().split("\0"))
    return {
        path: run_git(repo, "cat-file", "blob", f"{rev}:{path}").decode(errors="replace")
        for path in paths
        if path in listed
    }


def parse_files(language: str, texts: dict[str, str]) -> dict[str, UnitIndex]:
    """Leaves out files that the parser rejects."""
    if language == "python":
        return {path: parsed for path, text in texts.items() if (parsed := parse_python(text))}
    script = Path(__file__).with_name("units.cjs")
    out = subprocess.run(["node", script], input=json.dumps(texts), text=True, check=True, stdout=subprocess.PIPE)
    return {path: UnitIndex([Unit(**unit) for unit in units]) for path, units in json.loads(out.stdout).items()}


def find_ground_truth(file: str, unit: Unit, old: dict[str, UnitIndex], new: dict[str, UnitIndex]) -> tuple[str, Unit] | None | str:
    """Where the unit is now, None if it changed, or "unclear" if the syntax trees do not settle it."""
    new_index = new.get(file, UnitIndex([]))
    before, after = old[file].find_equal_siblings(unit), new_index.find_equal_siblings(unit)
    if len(before) == len(after) and (len(before) == 1 or old[file].list_code_hashes(unit.owner) == new_index.list_code_hashes(unit.owner)):
        found = after[before.index(unit)]
        if found.statement == unit.statement and (not unit.name or len(new_index.find_by_name(unit.name)) == 1):
            return file, found
    if after or unit.name and new_index.find_equal(unit):
        return "unclear"
    if new_index.find_by_name(unit.name) if unit.name else unit.owner and not unit.defines and new_index.list_code_hashes(unit.owner):
        return None
    candidates = [(path, other) for path, parsed in new.items() for other in parsed.find_equal(unit)]
    if not candidates:
        return None
    (path, found), is_only = candidates[0], len(candidates) == 1 and sum(len(it.find_equal(unit)) for it in old.values()) == 1
    has_moved = (
        path != file and found.owner == unit.owner and (unit.name or unit.owner and not new_index.list_code_hashes(unit.owner))
    )
    return (path, found) if is_only and has_moved and found.statement == unit.statement else "unclear"


def generate_cases(repo: Path, language: str, revs: tuple[str, str], size: int, counts: Counter[str]) -> Iterator[Case]:
    changed = run_git(repo, "diff", "-z", "--name-only", "--no-renames", *revs).decode().split("\0")
    paths = [path for path in changed if path.endswith(SUFFIXES[language]) and not set(path) & set(":,")]
    old_texts, new_texts = (read_files(repo, rev, paths) for rev in revs)
    old, new = parse_files(language, old_texts), parse_files(language, new_texts)
    files = [file for file in old if file in new or file not in new_texts]
    symbols = [(f, unit) for f in files for unit in old[f].units if unit.name and len(old[f].find_by_name(unit.name)) == 1]
    ranges = [(f, unit) for f in files for unit in old[f].units if unit.alone and not unit.name]
    for pool in symbols, ranges:
        for file, unit in random.Random(0).sample(pool, min(size, len(pool))):
            now = find_ground_truth(file, unit, old, new)
            if isinstance(now, str):
                counts["unclear"] += 1
                continue
            # As in the registry's own script: a symbol's bytes, or else the whole file's.
            same_named = new[file].find_by_name(unit.name) if file in new else []
            same = [it.get_lines(new_texts[file]) for it in same_named] == [unit.get_lines(old_texts[file])]
            yield Case(file, unit, now, same)


def format_citation(file: str, unit: Unit) -> str:
    return f"{file}:{unit.name or (unit.start if unit.start == unit.end else f'{unit.start}-{unit.end}')}"


def run_stale(binary: Path, repo: Path, revs: tuple[str, str], paths: list[str]) -> list[dict[str, str]]:
    pin = run_git(repo, "rev-parse", f"{revs[0]}^{{commit}}").decode().strip()
    evidence = [{"tier": "read", "source": "a/b", "commit": pin, "path": path} for path in paths]
    source = {"repo": "https://example.invalid/a/b", "checkedCommit": pin}
    entry = {"bonusFeatures": {"x": {"status": "full", "evidence": evidence}}, "metadata": {"source": source}}
    with tempfile.TemporaryDirectory() as root:
        Path(root, "data").mkdir()
        Path(root, "data/clients.json").write_text(json.dumps({"c": entry}))
        options = ["--registry", root, "--repo", f"c={repo}", "--head", revs[1], "--offline", "--format", "json"]
        out = subprocess.run([binary.absolute(), "stale", *options], stdout=subprocess.PIPE, check=False).stdout
    citations: list[dict[str, str]] = json.loads(out)["citations"]
    return citations


def is_expected_location(reported: str, file: str, unit: Unit) -> bool:
    """A range must hold all of the code, and may have one line more at either end, as for a bracket."""
    path, _, line_range = reported.partition(":")
    if unit.name or path != file:
        return reported == format_citation(file, unit)
    start, end = int(line_range.split("-")[0]), int(line_range.split("-")[-1])
    return unit.start - 1 <= start <= unit.start and unit.end <= end <= unit.end + 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("language", choices=SUFFIXES)
    parser.add_argument("repo", type=Path)
    parser.add_argument("revisions", nargs="+")
    parser.add_argument("--size", type=int, default=500, help="symbols, and ranges, to cite for each pair")
    args = parser.parse_args()

    counts: Counter[str] = Counter()
    for revs in zip(args.revisions, args.revisions[1:]):
        sample = list(generate_cases(args.repo, args.language, revs, args.size, counts))
        results = run_stale(args.binary, args.repo, revs, [format_citation(case.file, case.unit) for case in sample])
        for case, result in zip(sample, results, strict=True):
            is_fresh, reported, error = result["state"] in FRESH, result.get("now", result["path"]), None
            counts["symbols" if case.unit.name else "ranges"] += 1
            if case.now is None:
                counts["changed"] += 1
                counts["bytes: changed called fresh"] += case.same_bytes
                error = "changed called fresh" if is_fresh else None
            else:
                counts["unchanged"] += 1
                counts["bytes: unchanged called stale"] += not case.same_bytes
                error = (
                    "unchanged called stale" if not is_fresh else None if is_expected_location(reported, *case.now) else "misplaced"
                )
            if error:
                counts[error] += 1
                print(
                    f"{error}: {' '.join(revs)} {result['path']} -> {reported}",
                    case.now and format_citation(*case.now),
                    file=sys.stderr,
                )
    print(json.dumps(dict(sorted(counts.items()))))
    wrong = counts["unchanged called stale"] + counts["misplaced"]
    return int(counts["changed called fresh"] > 0 or wrong * 100 > counts["unchanged"])


if __name__ == "__main__":
    sys.exit(main())
