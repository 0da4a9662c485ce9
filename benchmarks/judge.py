#!/usr/bin/env python3
"""Prints how many false claims a judge and the check of literals catch, and how many true ones they flag.

Each line of the claims file is {"claim": TEXT, "evidence": [TEXT, ...], "label": "supported" or anything else}, as in WiCE.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from handoff_home import add_binaries_option

# A model's `max_tokens` and `timeout` are for one run.
CLAIMS_PER_RUN = 20
PASSAGES_PER_BLOCK_MAX = 50
JOB = """
actions = ["act"]
inputs.evidence.file = "evidence.json"
destinations.site = {{ kind = "directory", path = "public", front_matter = "none" }}

[artifacts.claims]
kind = "article"
title = "Claims"
sources = "cited"
language = "{language}"
allow = ["mentions", "hidden_characters"]
"""


@dataclass
class Claim:
    text: str
    evidence: list[str]
    is_true: bool


@dataclass
class Flag:
    kind: str
    message: str


def read_claims(path: Path, sample: int | None) -> list[Claim]:
    rows = map(json.loads, path.read_text(encoding="utf-8-sig").splitlines())
    claims = [Claim(row["claim"], row["evidence"], row["label"] == "supported") for row in rows]
    if sample is None:
        return claims
    random.Random(1).shuffle(claims)
    true, false = ([claim for claim in claims if claim.is_true == wanted] for wanted in (True, False))
    return true[: sample // 2] + false[: sample // 2]


def flags_of(binaries: Path, job: str, claims: list[Claim]) -> list[list[Flag]]:
    """Seals the claims as the paragraphs of one article, each citing its evidence."""
    evidence: list[str] = []
    blocks = []
    for claim in claims:
        size = len(claim.evidence) // PASSAGES_PER_BLOCK_MAX + 1
        passages = [" ".join(claim.evidence[at : at + size]) for at in range(0, len(claim.evidence), size)]
        blocks.append([f"evidence#{len(evidence) + at + 1}" for at in range(len(passages))])
        evidence += passages
    paragraphs = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(claim.text.split())) for claim in claims)
    files = {
        "jobs/claims.toml": job,
        "evidence.json": json.dumps(evidence),
        "draft/decision.json": "{}",
        "draft/claims.raw.md": "\n\n".join(paragraphs),
        "draft/claims.sources.json": json.dumps({"blocks": blocks}),
    }
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for name, text in files.items():
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).write_text(text)
        seal = [str(binaries / "planner"), "seal", "claims", "--from", "draft"]
        sealed = subprocess.run(seal, cwd=home, capture_output=True, text=True, check=False)
        if sealed.returncode != 0:
            sys.exit(sealed.stderr)
        sources = json.loads((home / json.loads(sealed.stdout)["run"] / "claims.sources.json").read_text())
    flags: list[list[Flag]] = [[] for _ in claims]
    for flag in sources["flags"]:
        flags[flag["block"]].append(Flag(flag["kind"], flag["message"]))
    return flags


def share(flagged: list[bool]) -> str:
    return f"{sum(flagged)} of {len(flagged)} ({100 * sum(flagged) / max(len(flagged), 1):.0f}%)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("claims", type=Path)
    parser.add_argument(
        "--judge", type=Path, help="a TOML file with a [judge] table; its paths must be absolute"
    )
    parser.add_argument("--sample", type=int, help="use this many claims, half of them true")
    parser.add_argument("--language", default="en")
    parser.add_argument("--list", action="store_true", help="also print each true claim that was flagged")
    options = parser.parse_args()
    claims = read_claims(options.claims, options.sample)
    job = JOB.format(language=options.language) + (options.judge.read_text() if options.judge else "")

    flags: list[list[Flag]] = []
    while batch := claims[len(flags) : len(flags) + CLAIMS_PER_RUN]:
        flags += flags_of(options.binaries, job, batch)
    for claim, found in zip(claims, flags, strict=True):
        if options.list and claim.is_true and found:
            print(ascii(claim.text), *(f"  {flag.message}" for flag in found), sep="\n")

    rows = {"literals": {"literal"}}
    if options.judge:
        rows |= {
            "the judge": {"judge"},
            "no verdict": {"no_verdict"},
            "any": {"literal", "judge", "no_verdict"},
        }
    print("| flagged by | false claims caught | true claims flagged |\n| --- | --- | --- |")
    for name, kinds in rows.items():
        marks = [
            (claim, any(flag.kind in kinds for flag in found))
            for claim, found in zip(claims, flags, strict=True)
        ]
        false, true = ([mark for claim, mark in marks if claim.is_true == wanted] for wanted in (False, True))
        print(f"| {name} | {share(false)} | {share(true)} |")


if __name__ == "__main__":
    main()
