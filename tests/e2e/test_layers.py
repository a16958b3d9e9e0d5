import subprocess
import sys

import pytest
from product import SOURCE


@pytest.mark.parametrize(
    ("include", "objection"),
    [
        ('"model/events.hpp"', ""),
        ('"render/format.hpp"', "analysis may not depend on render"),
        ("<cupti.h>", "analysis may not use vendor headers"),
        ("<fstream>", "analysis does no I/O"),
    ],
)
def test_the_layer_check_objects_to_wrong_includes(tmp_path, include, objection):
    (tmp_path / "src" / "analysis").mkdir(parents=True)
    (tmp_path / "src" / "analysis" / "rule.cpp").write_text(f"#include {include}\n")
    command = [sys.executable, SOURCE / "scripts" / "check_layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == bool(objection)
    assert objection in result.stderr
