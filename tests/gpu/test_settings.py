"""What `run` says of an unmodified program's L2 policies and views."""

import pytest
from conftest import HERE

MIB = 1 << 20


@pytest.fixture
def report_on(start, run, library_program):
    program = library_program(HERE / "programs" / "settings.cu")

    def report(mode):
        plain = start(program, mode).finish()
        traced = run(program, mode)
        found = traced.report()
        assert traced.stdout == plain.stdout
        found["warnings"] = [
            f for f in found["findings"] if f["id"] in ("l2-policy", "invalid-view")
        ]
        return found

    return report


def test_windows_set_asides_and_views_are_listed(report_on):
    report = report_on("sound")
    assert report["warnings"] == []
    windows = [(w["target"], w["num_bytes"], w["count"]) for w in report["l2_windows"]]
    assert windows == [("launch", 4 * MIB, 2), ("node", 4 * MIB, 1), ("stream", 32 * MIB, 1)]
    [set_aside] = report["l2_set_asides"]
    assert set_aside["granted_bytes"] >= set_aside["requested_bytes"] == 16 * MIB
    [view] = report["views"]
    assert (view["format"], view["cuda_error"], view["rule"]) == ("bc1", 0, None)
    assert [view["array"][key] for key in ("width", "layers", "levels")] == [16, 2, 3]
    assert report["gpus"][0]["kernel_count"] == 401


def test_refused_calls_get_their_rule_and_function(report_on):
    view, policy = report_on("refused")["warnings"]
    assert view["id"] == "invalid-view" and view["where"].startswith("make_view")
    assert "hit-ratio" in policy["evidence"] and policy["where"].startswith("set_window")


@pytest.mark.parametrize("mode, words", [("oversized", "much larger"), ("overflow", "overflows")])
def test_a_misfit_is_pointed_out(report_on, mode, words):
    [finding] = report_on(mode)["warnings"]
    assert words in finding["title"]
