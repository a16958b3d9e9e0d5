"""What release 0.1.0 offered is still there, and the files that it wrote open whole.

released/ holds what that release's own build gave. Add to it; never change or remove a line.
"""

import json

import pytest
from product import SOURCE
from released_files import RELEASED, totals_of
from released_names import LISTS

TOTALS = json.loads((RELEASED / "totals.json").read_text())


@pytest.mark.parametrize("kind", LISTS)
def test_no_released_name_is_gone(kind, tmp_path):
    lines = (line.split(": ") for line in (RELEASED / f"{kind}.txt").read_text().splitlines())
    released = {(group, name) for group, names in lines for name in names.split()}
    assert released
    assert sorted(released - set(LISTS[kind](tmp_path, released))) == []


@pytest.mark.parametrize("file", TOTALS)
def test_a_released_file_opens_with_the_same_totals(file):
    assert totals_of(SOURCE / file) == TOTALS[file]
