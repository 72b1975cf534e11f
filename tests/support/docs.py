"""The examples in the docs."""

import re

from tests.support.outside import ROOT


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)
