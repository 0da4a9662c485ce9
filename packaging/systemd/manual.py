"""Takes lines from the manual, so that the test types what a reader would."""

import re
from pathlib import Path

DOCS = Path("/mnt/docs")


def block(page: str, holding: str) -> str:
    """The page's one fenced block that holds this text."""
    blocks: list[str] = re.findall(
        r"^```[^\n]*\n(.*?)^```$", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL
    )
    found = [text for text in blocks if holding in text]
    assert len(found) == 1, f"{page} has {len(found)} blocks with {holding!r}"
    return found[0]


def line(page: str, holding: str) -> str:
    (found,) = (text for text in block(page, holding).splitlines() if holding in text)
    return found


def inline(page: str, holding: str) -> str:
    """The page's one piece of inline code that holds this text."""
    prose = re.sub(r"^```.*?^```$", "", (DOCS / page).read_text(), flags=re.MULTILINE | re.DOTALL)
    spans: list[str] = re.findall(r"`([^`]+)`", prose)
    (found,) = {text for text in spans if holding in text}
    return found
