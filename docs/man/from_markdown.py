# SPDX-License-Identifier: BSD-3-Clause
"""Print a page of the manual as a man page. lowdown converts it, once it has a man page's shape."""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

# This speaks of the checkout, which the reader of a man page may not have.
LEFT_OUT = "Installing"


def table_as_list(table: re.Match[str]) -> str:
    """Columns of prose do not fit a terminal, so each row becomes a term and its definition."""
    header, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                        for line in table[0].splitlines())
    if len(rows) == 1:
        return "".join(f"- {title}: {cell}\n" for title, cell in zip(header, rows[0]))
    entries = []
    for term, *cells in rows:
        parts = [cell if len(cells) == 1 else f"{title}: {cell}"
                 for title, cell in zip(header[1:], cells) if cell]
        entries.append(f"{term}\n: " + "  \n  ".join(parts) + "\n")
    return "\n".join(entries)


def reshape(page: str, name: str, summary: str) -> str:
    introduction, *sections = re.split(r"^## ", page.partition("\n")[2], flags=re.MULTILINE)
    text = f"# NAME\n\n{name} - {summary}\n\n"
    if introduction.strip():
        text += f"# DESCRIPTION\n{introduction}"
    for title, _, body in (section.partition("\n") for section in sections):
        if title != LEFT_OUT:
            text += f"# {title.upper()}\n" + body.replace("\n### ", "\n## ")
    text = re.sub(r"(^\|.*\n)+", table_as_list, text, flags=re.MULTILINE)
    text = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text)
    return text + "\n# SEE ALSO\n\n**cuckooflow**(1)\n"


def for_terminals(roff: str) -> str:
    """Makes code bold, as a terminal has only one typeface, and never hyphenates its names."""
    roff = re.sub(r"\\f(C|\(C[RB]|\[C[RB]\])", r"\\fB", roff)
    return re.sub(r"^\.TH .*\n", r"\g<0>.nh\n.ad l\n", roff, flags=re.MULTILINE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for operand in ("page", "name", "section", "summary", "release", "lowdown"):
        parser.add_argument(operand)
    given = parser.parse_args()
    made = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    metadata = {"title": given.name.upper(), "section": given.section, "source": given.release,
                "date": time.strftime("%Y-%m-%d", made)}
    converted = subprocess.check_output(
        [given.lowdown, "-s", "-Tman", "--out-no-smarty", "--parse-no-super", "--parse-no-autolink",
         *(f"-M{key}={value}" for key, value in metadata.items())],
        input=reshape(Path(given.page).read_text("utf-8"), given.name, given.summary),
        encoding="utf-8")
    sys.stdout.buffer.write(for_terminals(converted).encode())


if __name__ == "__main__":
    main()
