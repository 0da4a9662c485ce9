#!/usr/bin/env python3
"""Measures the language check on real translations: the longer messages of the system's gettext catalogs.

usage: language_check.py BINARIES_FOLDER [LOCALE_FOLDER]
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TEXTS_PER_ROW = 150
WORDS_PER_TEXT = (20, 80)
# The language that a text is in, and the one that its plan names.
PAIRS = ["es:es", "en:en", "fr:fr", "de:de", "en:es", "es:en", "fr:es", "it:es", "pt_BR:es", "ca:es"]
JOB = """
destinations.site = {{ kind = "directory", path = "public", front_matter = "none" }}
artifacts.text = {{ kind = "message", language = "{language}" }}
"""


def sentences(locale: Path, language: str) -> list[str]:
    """Whole sentences of plain words. English is the side that the Spanish catalogs translate."""
    keyword = "msgid" if language == "en" else "msgstr"
    found: set[str] = set()
    for catalog in (locale / ("es" if language == "en" else language)).glob("LC_MESSAGES/*.mo"):
        source = subprocess.run(["msgunfmt", "--no-wrap", catalog], capture_output=True, check=False).stdout
        for text in re.findall(rf'^{keyword} "(.*)"$', source.decode(errors="replace"), re.MULTILINE):
            if re.fullmatch(r"[^\W\d][\w ,'’-]+\.", text) and len(text.split()) >= 8:
                found.add(text)
    return sorted(found)


def verdict(binaries: Path, planned: str, text: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "jobs").mkdir()
        (home / "jobs/job.toml").write_text(JOB.format(language=planned))
        (home / "decision.json").write_text('{"action": "act"}')
        (home / "text.raw.md").write_text(text)

        def output(program: str, *arguments: str) -> str:
            command = [str(binaries / program), *arguments]
            return subprocess.run(command, cwd=home, capture_output=True, text=True, check=False).stdout

        line = json.loads(output("planner", "seal", "job", "--from", "."))
        if line["error"]:
            if "it reads as" not in line["error"]["message"]:
                sys.exit(line["error"]["message"])
            return "refused"
        checked = json.loads(output("executor", "verify", line["run"], "--json"))["checks"]["checked"]
        return "passed" if any("language" in item for item in checked) else "not checked"


def main() -> None:
    binaries = Path(sys.argv[1]).resolve()
    locale = Path(sys.argv[2] if len(sys.argv) > 2 else "/usr/share/locale")
    print("| text | plan | words | passed | not checked | refused |\n| --- | --- | --- | --- | --- | --- |")
    for written, planned in (pair.split(":") for pair in PAIRS):
        pool, draw = sentences(locale, written), random.Random(1)
        for words in WORDS_PER_TEXT:
            counts: Counter[str] = Counter()
            for _ in range(TEXTS_PER_ROW):
                text = ""
                while len(text.split()) < words:
                    text += draw.choice(pool) + " "
                counts[verdict(binaries, planned, text)] += 1
            shares = (f"{counts[name] / TEXTS_PER_ROW:.0%}" for name in ("passed", "not checked", "refused"))
            print(f"| {written} | {planned} | {words} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
