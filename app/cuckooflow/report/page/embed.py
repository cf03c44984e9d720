# SPDX-License-Identifier: BSD-3-Clause
"""Usage: embed.py PAGE STYLE OUTPUT. Writes the page, with its style in it, as a C array."""
import re
import sys
from pathlib import Path

page, style, output = map(Path, sys.argv[1:])
text = re.sub(r"<!--.*?-->\n", "", page.read_text("utf-8"), flags=re.DOTALL)
text = text.replace(f'<link rel="stylesheet" href="{style.name}">',
                    f"<style>\n{style.read_text('utf-8')}</style>")
text = re.sub(r"^\s+", "", text, flags=re.MULTILINE)
characters = "".join(f"'\\x{byte:02x}',\n" for byte in text.encode())
output.write_text(f"const char page_template[] = {{\n{characters}0}};\n")
