import json
from statistics import geometric_mean

import pytest
from export_support import event, recording, write_events
from product import gpuwhy, json_of
from schemas import valid


def write_trace(path, kernel_us, steps=30):
    events = []
    for step in range(steps):
        start = step * (kernel_us + 110)
        for name, offset, length in (("gemm", 0, kernel_us), ("update", kernel_us + 2, 100)):
            kernel = {"ph": "X", "cat": "kernel", "name": name, "ts": start + offset}
            events.append({**kernel, "dur": length, "args": {"device": 0, "stream": 7}})
    path.write_text(json.dumps({"traceEvents": events}))
    return path


@pytest.fixture
def before(tmp_path):
    return write_trace(tmp_path / "before.json", 9890)


@pytest.mark.parametrize(("kernel_us", "status"), [(10890, 1), (10190, 0), (5000, 0)])
def test_the_gate_sets_the_exit_status(tmp_path, before, kernel_us, status):
    after = write_trace(tmp_path / "after.json", kernel_us)
    result = gpuwhy("diff", before, after, "--fail-if-slower", 5)
    assert result.returncode == status
    assert ("Gate failed" if status else "Gate passed") in result.stdout
    assert gpuwhy("diff", before, after).returncode == 0


def test_json_gives_the_change_and_its_kernel(tmp_path, before):
    diff = valid("diff", json_of("diff", before, write_trace(tmp_path / "after.json", 11890, 50)))
    time = diff["time"]
    assert (time["basis"], time["verdict"]) == ("step", "slower")
    assert time["change_low"] < time["change"] == pytest.approx(0.2)
    assert diff["kernels"][0]["name"] == "gemm"
    assert diff["kernels"][0]["after_s"] == pytest.approx(0.01189)


@pytest.mark.parametrize("percent", ["-1", "nan", "much"])
def test_a_bad_limit_is_refused(before, percent):
    result = gpuwhy("diff", before, before, f"--fail-if-slower={percent}")
    assert result.returncode == 2
    assert "--fail-if-slower" in result.stderr


def test_an_output_never_replaces_an_input(tmp_path, before):
    after = write_trace(tmp_path / "after.json", 5000)
    content = after.read_bytes()
    assert gpuwhy("diff", before, after, "-o", after).returncode == 2
    assert gpuwhy("report", after, "-o", after).returncode == 2
    with after.open() as piped:
        assert gpuwhy("report", "-", "-o", after, stdin=piped).returncode == 2
    assert after.read_bytes() == content


def sides(folder, before_us, after_us):
    """The arguments for runs with these kernel times."""
    arguments = []
    for side, times in (("before", before_us), ("after", after_us)):
        runs = [write_trace(folder / f"{side}{i}.json", us) for i, us in enumerate(times)]
        arguments += [f"--{side}", *runs]
    return arguments


@pytest.mark.parametrize(
    ("before_us", "after_us", "status"),
    [
        ((9890, 9940, 9850), (11390, 11450, 11300), 1),
        ((9890, 9940, 9850), (11390,), 1),
        ((9890, 9940, 9850), (9900, 9800, 9990), 0),
        ((9890, 8500, 11500), (11390, 9900, 13000), 0),
    ],
)
def test_several_runs_are_judged_by_their_spread(tmp_path, before_us, after_us, status):
    runs = sides(tmp_path, before_us, after_us)
    result = gpuwhy("diff", *runs, "--fail-if-slower", 5, "--format", "json")
    assert result.returncode == status
    time = valid("diff", json.loads(result.stdout))["time"]
    assert time["before_runs_s"] == pytest.approx([(us + 110) / 1e6 for us in before_us])
    assert time["after_s"] == pytest.approx(geometric_mean(time["after_runs_s"]))
    assert time["spread"] > 0 and time["drift"] is None


def test_every_format_gives_the_runs(tmp_path):
    runs = sides(tmp_path, (9890, 9990, 9790), (11890, 11990))
    for format in ("text", "markdown", "html"):
        text = " ".join(gpuwhy("diff", *runs, "--format", format).stdout.split())
        assert "3 runs before (9.90 ms to 10.1 ms) and 2 runs after" in text
    rows = gpuwhy("diff", *runs, "--format", "csv", "--table", "runs").stdout.split()
    assert (rows[0], rows[1], len(rows)) == ("side,run,time_ns", "before,1,10000000", 6)
    assert json_of("diff", *runs)["before"]["step_s"] == pytest.approx(0.01)


def test_a_folder_of_ranks_is_one_run(tmp_path, before):
    (folder := tmp_path / "job").mkdir()
    for rank in (0, 1):
        trace = json.loads(before.read_text()) | {"distributedInfo": {"rank": rank}}
        (folder / f"{rank}.json").write_text(json.dumps(trace))
    whole = json_of("diff", "--before", folder, "--after", folder)
    assert whole == json_of("diff", folder, folder)
    assert len(whole["time"]["before_runs_s"]) == 1
    apart = json_of("diff", "--before", *folder.iterdir(), "--after", folder)
    assert "ranks-as-runs" in [note["id"] for note in apart["notes"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name the runs"),
        ("F", "name the runs"),
        ("--before F", "name the runs"),
        ("F --after F", "name the runs"),
        ("F F --before F --after F", "name the runs"),
        ("--before F F --after F", "named twice"),
        ("--before F missing.json --after F", "missing.json"),
        ("F F --table lines", "needs --format csv"),
        ("F F --format csv --table phases", "kernels, lines, modules or runs"),
    ],
)
def test_bad_usage_is_refused(before, words, message):
    result = gpuwhy("diff", *[before if word == "F" else word for word in words.split()])
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_every_format_names_the_line():
    runs = recording("healthy_resnet"), recording("torch_dataloader")
    line = valid("diff", json_of("diff", *runs))["lines"][0]
    assert line["part"] == "input"
    assert line["where"].startswith("examples/torch_dataloader.py:")
    for flags in ("text", "markdown", "html", "csv --table lines"):
        assert line["where"] in gpuwhy("diff", *runs, "--format", *flags.split()).stdout


def write_model_trace(path, mlp_us):
    """Two blocks whose modules launch the same kernel, as `with_stack=True` traces them."""
    events, gpu = [], 100
    for step in range(30):
        host = step * 100
        events.append(event("python_function", "nn.Module: Net_0", host, 90))
        for at, (name, length) in enumerate([("Attention", 4000), ("<i>Mlp", mlp_us)] * 2):
            start, ids = host + 1 + 20 * at, {"correlation": 5 * step + at + 1}
            events += [
                event("python_function", f"nn.Module: {name}_{at // 2}", start, 15),
                event("python_function", f"model.py({10 + 10 * (at % 2)}): forward", start + 1, 12),
                event("cuda_runtime", "cudaLaunchKernel", start + 2, 5, **ids),
                event("kernel", "gemm", gpu, length, **ids),
            ]
            gpu += length
        events.append(event("user_annotation", f"ProfilerStep#{step}", host, 95))
    return write_events(path, events)


def test_every_format_names_the_module(tmp_path):
    runs = [write_model_trace(tmp_path / f"{us}.json", us) for us in (1000, 2000)]
    diff = valid("diff", json_of("diff", *runs))
    assert [line["where"] for line in diff["lines"]] == ["model.py:20"]
    (module,) = diff["modules"]
    assert module["where"] == "Net/<i>Mlp"
    assert (module["before_s"], module["after_s"]) == pytest.approx((0.002, 0.004), rel=0.01)
    for flags in ("text", "markdown", "csv --table modules"):
        assert "Net/<i>Mlp" in gpuwhy("diff", *runs, "--format", *flags.split()).stdout
    assert "Net/&lt;i&gt;Mlp" in gpuwhy("diff", *runs, "--format", "html").stdout
    assert gpuwhy("report", runs[0], "-o", tmp_path / "baseline.pb").returncode == 0
    assert json_of("diff", tmp_path / "baseline.pb", runs[1]) == diff
