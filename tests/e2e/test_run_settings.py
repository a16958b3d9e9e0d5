"""What `run` says of a job's L2 policies and resource views."""

from fake_jobs import record
from product import gpuwhy, json_of
from schemas import valid

MIB = 1 << 20
WORK = "repeat 20 [ kernel work 10000 ] sync"


def report_on(folder, script):
    record(folder, f"init {script}")
    return valid("report", json_of("report", folder / "job.gpuwhy"))


def warnings(report):
    return [f for f in report["findings"] if f["id"] in ("l2-policy", "invalid-view")]


def test_a_job_that_uses_neither_lists_nothing(tmp_path):
    report = report_on(tmp_path, f"stack-limit texture 0 {WORK}")
    assert report["l2_windows"] == report["l2_set_asides"] == report["views"] == []
    assert "L2" not in gpuwhy("report", tmp_path / "job.gpuwhy").stdout


def test_a_sound_policy_and_view_are_listed_once_each_without_a_finding(tmp_path):
    script = f"window 32 0.5 set-aside 16 repeat 3 [ launch-window 8 1 texture 64 ] {WORK}"
    report = report_on(tmp_path, f"{script} window 0 0")
    assert warnings(report) == []
    windows = [
        (w["target"], w["num_bytes"], w["hit_ratio"], w["count"]) for w in report["l2_windows"]
    ]
    assert windows == [("stream", 32 * MIB, 0.5, 1), ("launch", 8 * MIB, 1, 3)]
    [set_aside] = report["l2_set_asides"]
    assert (set_aside["requested_bytes"], set_aside["granted_bytes"]) == (16 * MIB, 18.75 * MIB)
    [view] = report["views"]
    assert (view["format"], view["width"], view["last_layer"], view["count"]) == ("bc1", 64, 1, 3)
    assert [view["array"][key] for key in ("width", "depth", "layers", "levels")] == [16, 0, 2, 3]
    text = gpuwhy("report", tmp_path / "job.gpuwhy").stdout
    assert "set-aside of 16.0 MiB, granted 18.8 MiB" in text
    assert "bc1 64×32×2, levels 0–2, layers 0–1" in text


def test_a_refused_call_gets_its_rule_and_its_place(tmp_path):
    report = report_on(tmp_path, "texture 16 window 8 1.5 window 200 1 set-aside 60")
    view, policy = warnings(report)
    assert (view["id"], view["title"]) == ("invalid-view", "CUDA refused a resource view")
    assert report["views"][0]["rule"] in view["evidence"]
    assert view["where"]
    assert "hit_ratio is 1.5" in policy["evidence"] and "2 other calls" in policy["evidence"]
    refused = report["l2_windows"] + report["l2_set_asides"]
    assert [use["rule"] for use in refused] == [
        "hit-ratio",
        "window-too-large",
        "set-aside-too-large",
    ]
    assert {use["cuda_error"] for use in refused} == {1}


def test_a_set_aside_far_beyond_the_windows_is_pointed_out(tmp_path):
    [finding] = warnings(report_on(tmp_path, f"set-aside 37 window 8 1 {WORK}"))
    assert finding["evidence"].startswith(
        "37.5 MiB is set aside, and the windows ask only 8.00 MiB"
    )
    assert finding["speedup"] is None


def test_a_window_is_held_against_the_drivers_own_set_aside(tmp_path):
    for window in ("window", "launch-window"):
        [finding] = warnings(report_on(tmp_path, f"{window} 64 0.5 {WORK}"))
        assert "32.0 MiB to persist in a set-aside of 11.2 MiB" in finding["evidence"]


def test_a_window_overflows_a_set_aside_that_is_lowered_after_it(tmp_path):
    for before in ("", "set-aside 30"):
        [finding] = warnings(report_on(tmp_path, f"{before} window 100 1 set-aside 4 {WORK}"))
        assert "100 MiB to persist in a set-aside of 7.50 MiB" in finding["evidence"]


def test_brief_trials_and_a_restored_set_aside_draw_no_warning(tmp_path):
    trials = "set-aside 37 window 100 1 kernel work 100 sync window 0 0 set-aside 11"
    assert warnings(report_on(tmp_path, f"{trials} repeat 10 [ {WORK} ]")) == []
