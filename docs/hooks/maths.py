"""Sets GitHub's maths, which is $`inline`$ or a block of the language `math`, as MathML.

Browsers draw MathML themselves, so the site needs no script for it. Bad LaTeX fails the build.
"""

import html
import re

from math_core import LatexToMathML

BLOCK = re.compile(r"(?ms)^```math\n(.*?)^```$")
INLINE = re.compile(r"(?s)\$<code>(.*?)</code>\$")  # as Markdown has left it

mathml = LatexToMathML().convert_with_local_state


def on_page_markdown(markdown: str, **_) -> str:
    return BLOCK.sub(lambda block: f"<p>{mathml(block[1], displaystyle=True)}</p>", markdown)


def on_page_content(content: str, **_) -> str:
    return INLINE.sub(lambda code: mathml(html.unescape(code[1]), displaystyle=False), content)
