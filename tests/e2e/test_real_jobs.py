"""Reports on recordings from an H200, of examples/ and of tests/gpu/programs."""

import functools
import re
from pathlib import Path

import pytest
from product import gpuwhy, json_of
from schemas import valid

RECORDINGS = Path(__file__).with_name("recordings")


@functools.cache
def report_on(name):
    return valid("report", json_of("report", RECORDINGS / f"{name}.gpuwhy"))


def findings_of(name):
    """The examples waited for their turn after their imports, which reads as a slow start."""
    return [each for each in report_on(name)["findings"] if each["id"] != "slow-startup"]


@pytest.mark.parametrize(
    ("name", "finding", "line", "setting"),
    [
        ("trainer_saves", "checkpoint-stall", 17, "save_steps"),
        ("trainer_tokenises", "input-stall", 26, "dataloader_num_workers"),
        ("lightning_validates", "evaluation-stall", 13, "val_check_interval"),
        # The job's own callback logs, so Lightning's setting for it would change nothing.
        ("lightning_histograms", "logging-stall", 19, None),
        ("compile_lengths", "recompilation", 25, None),
        ("flax_saves", "checkpoint-stall", 19, None),
        ("flax_shapes", "recompilation", 14, None),
        ("accelerate_vit", "checkpoint-stall", 20, None),
        ("bert_retriever", "host-work", 32, None),
        ("listnet_ranker", "launch-bound", 36, None),
    ],
)
def test_a_stall_gets_its_line_its_setting_and_a_gain(name, finding, line, setting):
    first = findings_of(f"frameworks/{name}")[0]
    assert (first["id"], Path(first["where"]).name) == (finding, f"{name}.py:{line}")
    assert (first["setting"] or {}).get("name") == setting
    assert first["speedup"]["low"] >= 1.4
    assert abs(report_on(f"frameworks/{name}")["replay"]["error"]) <= 0.05


def test_the_period_of_saves_is_sized_from_their_share():
    finding = findings_of("frameworks/trainer_saves")[0]
    share = float(re.search(r"Idle (\d+)%", finding["evidence"])[1]) / 100
    period = int(re.search(r"save_steps is 10 .* Raise it to (\d+)\.", finding["fix"])[1])
    stall_per_work = share / (1 - share) * 10 / period
    assert 0.02 < stall_per_work / (1 + stall_per_work) <= 0.05


@pytest.mark.parametrize("name", ["healthy_lightning", "healthy_chat_server", "clip_service"])
def test_a_healthy_job_is_promised_no_gain(name):
    assert not any(each["speedup"] for each in findings_of(f"frameworks/{name}"))


@pytest.mark.parametrize(
    ("name", "steps"), [("flax_shapes", 207), ("lightning_validates", 68), ("listnet_ranker", 33)]
)
def test_steps_are_those_of_the_optimizer(name, steps):
    report = report_on(f"frameworks/{name}")
    counted = (report["trace"]["windows"] or {}).get("estimated_steps") or report["steps"]["count"]
    assert counted == pytest.approx(steps, rel=0.1)


def test_evaluations_between_trace_windows_are_phases():
    phases = report_on("frameworks/lightning_validates")["phases"]
    steps = sum(phase["steps"] for phase in phases if phase["kind"] == "evaluation")
    assert steps == pytest.approx(7 * 40, rel=0.1)


def test_without_its_saves_a_job_is_left_its_usual_steps():
    """Its host is far ahead when a save begins, and the first save also pins memory."""
    report = report_on("frameworks/flax_saves")
    steps = report["steps"]
    gain = findings_of("frameworks/flax_saves")[0]["speedup"]["high"]
    assert gain == pytest.approx(steps["mean_s"] / steps["median_s"], rel=0.02)
    saving_s = sum(
        each["end_s"] - each["start_s"] for each in report["phases"] if each["kind"] == "saving"
    )
    stalled_s = steps["count"] * (steps["mean_s"] - steps["median_s"])
    assert saving_s == pytest.approx(stalled_s, rel=0.1)


def test_a_frameworks_teardown_is_no_part_of_the_steps():
    """By its own timer a step took 89.21 ms. Lightning then moved it to the host for 0.5 s."""
    steps = report_on("frameworks/lightning_histograms")["steps"]
    assert steps["mean_s"] == pytest.approx(0.08921, rel=0.02)


def test_the_line_that_calls_a_logger_counts_as_logging():
    """Each log calls the logger 12 times, and samples fall on that line between the calls."""
    gain = findings_of("frameworks/lightning_histograms")[0]["speedup"]
    assert gain["low"] <= 85.50 / 44.93 <= gain["high"]


def test_a_long_pause_between_trace_windows_counts_in_full():
    """By its own timer, its steps take 41% of the time. A window shows one of its two pauses."""
    report = report_on("frameworks/bert_retriever")
    assert report["stats"]["gpu_utilization"] == pytest.approx(0.41, abs=0.05)


def test_a_stall_in_a_step_that_a_window_cuts_counts_too():
    """Its 156 steps after start-up took 16.9 s, of which two such stalls took 2.3 s."""
    steps = report_on("frameworks/compile_lengths")["steps"]
    assert steps["mean_s"] == pytest.approx(16.9 / 156, rel=0.06)


def test_a_backward_pass_that_compiles_is_part_of_the_compilation():
    assert "in 5 compilations" in findings_of("frameworks/compile_lengths")[0]["evidence"]


def test_a_servers_waits_agree_with_its_load():
    report = report_on("frameworks/healthy_chat_server")
    assert report["trace"]["windows"]["slowdown"] is None
    assert report["serving"]["load"] == pytest.approx(139 / 347, abs=0.08)


@pytest.mark.parametrize(
    ("name", "finding", "line", "measured"),
    [
        ("llama_eager_attention", "unfused-attention", 26, 1.646),
        ("gpt2_gelu", "unfused-elementwise", 24, 1.441),
        ("llama_adamw", "unfused-optimizer", 27, 1.237),
        ("gpt2_vocabulary", "unaligned-matmul", 23, 1.814),
        ("darknet_layout", "layout-conversion", 19, 2.220),
        ("flax_float32", "no-tensor-cores", 14, 3.341),
        ("opt_float32", "no-tensor-cores", 25, 6.457),
        ("starcoder_eager_attention", "unfused-attention", 28, 3.026),
    ],
)
def test_a_busy_job_gets_its_line_and_its_measured_gain(name, finding, line, measured):
    first = findings_of(f"busy/{name}")[0]
    assert (first["id"], Path(first["where"]).name) == (finding, f"{name}.py:{line}")
    assert first["speedup"]["low"] <= measured <= first["speedup"]["high"]


def test_the_kernels_of_xlas_graphs_have_their_operations_names():
    rows = report_on("busy/flax_float32")["code"]
    products = {row["module"] for row in rows if row["operator"] == "dot_general"}
    assert "jit(train_step)/jvp(Blocks)/Dense_*" in products
    named = sum(row["gpu_ns"] for row in rows if row["module"])
    assert named >= 0.95 * sum(row["gpu_ns"] for row in rows)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("leak", "out-of-memory", "17.0 GiB a second for 8.05 s. The variable losses gathered 81"),
        ("batch", "out-of-memory", "layer 4 of 8. At most about 50% of this batch would fit"),
        ("fragments", "out-of-memory", "fragmented: 71.7 GiB were unused"),
        ("fraction", "out-of-memory", "limited itself to 6.99 GiB"),
        ("jax", "out-of-memory", "did not fit in JAX's pool"),
        ("cupy", "out-of-memory", "136 GiB allocated at pools.py:11"),
        ("weights", "out-of-memory", "loading a model"),
        ("spin", "hang", "No other kernel was unfinished"),
        ("worker", "hang", "has done nothing else"),
        ("nccl", "hang", "launched by rank 0, and not by rank 1"),
        ("replay", "gpu-fault", "error 710"),
        ("token", "gpu-fault", "Only candidates are known"),
    ],
)
def test_a_failure_gets_its_kind_and_line(name, kind, words):
    failure = report_on(f"failures/{name}")["failure"]
    assert failure["kind"] == kind and words in failure["evidence"]
    source = failure["source"] or failure["kernels"][0]["source"]
    assert "losses.append" in source if name == "leak" else name in source.partition("# ")[2]


def test_a_failures_report_explains_no_estimates_that_it_leaves_out():
    assert "windows" in [note["id"] for note in report_on("failures/batch")["notes"]]
    assert "~" not in gpuwhy("report", RECORDINGS / "failures" / "batch.gpuwhy").stdout


def test_a_few_logged_steps_give_the_pace_without_tracing():
    """By the job's own timer, a step took 73.18 ms without gpuwhy and 74.16 ms with it."""
    steps = report_on("busy/starcoder_eager_attention")["steps"]
    assert steps["mean_s"] == pytest.approx(0.07318, rel=0.005)


def test_the_steps_after_the_only_window_are_all_timed():
    steps = report_on("failures/batch")["steps"]
    assert steps["count"] + steps["logged_count"] == pytest.approx(1500, abs=2)


def test_fsdps_collectives_are_exact():
    rows = {row["name"]: row for row in report_on("ranks/fsdp")["collectives"]}
    for name in ("all-gather", "reduce-scatter"):
        assert (rows[name]["count"], rows[name]["bytes"]) == (40, 40 * 4 << 20)


def test_ranks_that_share_a_gpu_and_are_late_by_turns_get_their_line():
    (finding,) = report_on("ranks/turns")["findings"]
    assert (finding["id"], finding["source"]) == ("straggler", "time.sleep(0.1)  # late")


@pytest.mark.parametrize("name", ["leak", "nccl", "token"])
def test_a_failure_is_not_pushed_off_the_screen(name):
    path = RECORDINGS / "failures" / f"{name}.gpuwhy"
    text = gpuwhy("report", path).stdout
    assert report_on(f"failures/{name}")["failure"]["title"] in text.splitlines()[2]
    assert len(text.splitlines()) <= 45 and "Top kernels" not in text
    assert "Top kernels" in gpuwhy("report", path, "--format", "markdown").stdout


def test_like_layers_in_a_row_are_one_row_of_code():
    """Its eight layers are equal, and most of their launches have no stack of their own."""
    rows = report_on("failures/token")["code"]
    assert [row["module"] for row in rows if row["operator"] == "aten::linear"] == ["*"]
