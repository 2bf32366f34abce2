import shutil

import pytest

from browsing import LAPTOP, Visitor, open_chromium


@pytest.fixture(scope="module")
def chromium(lacking):
    if not shutil.which("chromium"):
        lacking("browser tests need chromium; `make test` prints the line that installs it")
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def visit(chromium):
    """Open a link in a browser profile of its own, or in that of an earlier visitor."""

    def open_link(link, device=LAPTOP, beside=None):
        return Visitor(beside.page.context if beside else chromium.new_context(**device), link)

    yield open_link
    for context in chromium.contexts:
        context.close()
