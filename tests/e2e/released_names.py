"""Lists the names that users' scripts and programs rely on, each as (group, name).

Each list is given a folder to work in, and the pairs that are expected of it.
"""

import contextlib
import dataclasses
import inspect
import json
import os
import re
import subprocess
import time

from export_support import exported
from info_support import ACTIVITY, info_json
from mock_kubelet import MockKubelet, pod
from product import BUILD, SOURCE, gpuwhy, json_of
from python_support import import_package
from released_files import TESTLOGS
from serve_support import exporters, served_job, uuid

MIG = "mig=1:0:1:9"


def flags(folder, wanted):
    commands = re.findall(r"^  (\w+)", gpuwhy("--help").stdout.split("Subcommands:")[1], re.M)
    for command in ([], *([name] for name in commands)):
        text, group = gpuwhy(*command, "--help").stdout, " ".join(["gpuwhy", *command])
        for names in re.findall(r"^  (-\S+)", text, re.M):
            yield from ((group, flag) for flag in re.findall(r"-[\w-]+", names))
        for formats in re.findall(r"--format FORMAT\s+One of (.*)", text):
            names = re.findall(r"[\w-]+", re.sub(r"\(.*?\)| or ", " ", formats))
            yield from ((f"{group} --format", name) for name in names)


def keys_in(node, path):
    if isinstance(node, list):
        for item in node:
            yield from keys_in(item, f"{path}[]")
    elif isinstance(node, dict):
        for key, value in node.items():
            yield path, key
            yield from keys_in(value, f"{path}.{key}")


def json_keys(folder, wanted):
    # Stored reports have the same rows whatever today's analysis would find.
    for testlog in TESTLOGS:
        yield from keys_in(json_of("report", testlog), "report")
        yield from keys_in(json_of("diff", testlog, testlog, "--fail-if-slower", 5), "diff")
    processes = f"processes={os.getpid()}:64"
    for scenario in (processes, MIG, "gpus=2;gpu0.all=15;nvmlDeviceGetPowerUsage=3"):
        yield from keys_in(info_json(scenario, *ACTIVITY), "info")


def testlog_keys(folder, wanted):
    for testlog in TESTLOGS:
        results = json.loads(exported("report", testlog, "--format", "testlog-json"))
        yield from (pair for pair in keys_in(results, "results") if ".extras" not in pair[0])
        for entry in results["entries"]["entry"]:
            kind = entry["name"].split("/")[1]
            yield from ((kind, key) for key in entry["extras"])
            yield from ((f"{kind} metrics", one["name"]) for one in entry.get("metrics", []))


def metrics(folder, wanted):
    """Each series with its labels. Some take a few samples to appear."""
    # Only a program that links the library can serve this one.
    if b"gpuwhy_operations_total" in (BUILD / "lib" / "libgpuwhy.a").read_bytes():
        yield "library", "gpuwhy_operations_total"
    busy = f"processes={os.getpid()}:64;busy_processes={os.getpid()}:50:{time.time() * 2e6:.0f}"
    scenario = f"gpus=4;{busy};gpu1.{MIG};gpu1.processes={os.getpid()}:64:1"
    scenario += ";gpu3.nvmlDeviceGetMemoryInfo_v2=3;gpu3.nvmlDeviceGetMemoryInfo=3"
    steps = "init repeat 200 [ kernel step 1000 sync sleep 5000 ] await never"
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_USER": "ada", "SLURM_JOB_GPUS": "3"}
    slurm |= {"GPUWHY_SLURM_ALLOCATIONS": folder / "jobs", "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"}
    subprocess.run(SOURCE / "deploy/slurm/gpuwhy-allocation", env=slurm, check=True)
    with contextlib.ExitStack() as stack:
        serve = stack.enter_context(exporters(folder))
        kubelet = stack.enter_context(MockKubelet(pod("ml", "train", uuid(0)))).start()
        job = stack.enter_context(served_job(folder, steps))
        machine = serve(scenario, "--slurm-allocations", folder / "jobs", kubelet=kubelet.socket)
        machine.page_with("gpuwhy_gpu_xid_watch_up", 1, gpu=0)
        machine.set(f"{scenario};gpu0.xids=31;gpu2.all=15")
        seen, deadline = set(), time.monotonic() + 30
        for command, endpoint in (("serve", machine), ("run", job)):
            for route in ("/", "/health", "/metrics"):
                if endpoint.request(route).status != 404:
                    yield f"routes of {command}", route
        awaited = {pair for pair in wanted if not pair[0].startswith(("routes", "library"))}
        while time.monotonic() < deadline and not (awaited and awaited <= seen):
            for page in (machine.page(), job.page()):
                seen.update(re.findall(r"^# TYPE (\w+) (\w+)", page.text, re.M))
                seen.update((name, f"{key}=") for name, keys, _ in page.samples for key in keys)
            time.sleep(0.1)
    yield from seen


def c_symbols(folder, wanted):
    command = ["nm", "-D", "--defined-only", "-j", BUILD / "lib" / "libgpuwhy.so.0"]
    return (
        ("libgpuwhy.so.0", name) for name in subprocess.check_output(command, text=True).split()
    )


def header_names(folder, wanted):
    """Those of `wanted` that a program can use: the compiler gets a line for each."""
    forms = {
        "file": "#include <gpuwhy/{name}>",
        "namespace": "namespace use{line} {{ using {scope}::{name}; }}",
        "class": "struct Use{line} : {scope} {{ using {scope}::{name}; }};",
        "enum": "constexpr auto use{line} = {scope}::{name};",
    }
    pairs = sorted(wanted, key=lambda pair: (pair[0] != "file", pair))
    lines = []
    for line, (group, name) in enumerate(pairs, 1):
        kind, _, scope = group.partition(" ")
        lines.append(forms[kind].format(line=line, scope=scope, name=name))
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{SOURCE / 'include'}", "-xc++", "-"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    failed = set(map(int, re.findall(r"^<stdin>:(\d+):\d+: (?:fatal )?error", result.stderr, re.M)))
    assert failed or result.returncode == 0, result.stderr
    return (pair for line, pair in enumerate(pairs, 1) if line not in failed)


def arguments_of(function, path):
    """Each by its position and name, and the numbers of them that a call may give."""
    parameters = list(inspect.signature(function).parameters.values())
    for position, one in enumerate(parameters):
        yield f"{path}()", f"{'' if one.kind == one.KEYWORD_ONLY else position}={one.name}"
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    needed = sum(one.default is one.empty and one.kind not in variadic for one in parameters)
    yield from ((f"{path}()", f"#{count}") for count in range(needed, len(parameters) + 1))


def python_members(item, path):
    if inspect.isfunction(item):
        yield from arguments_of(item, path)
    if not inspect.isclass(item):
        return
    own = [base for base in reversed(item.__mro__) if base.__module__.startswith("gpuwhy")]
    members = {name: value for base in own for name, value in vars(base).items()}
    if dataclasses.is_dataclass(item):
        members |= {field.name: None for field in dataclasses.fields(item)}
    members |= dict.fromkeys(getattr(item, "__members__", ()))
    # A report is made by `load`.
    if "__init__" in members and item.__name__ != "Report":
        yield from arguments_of(members["__init__"], path)
    for name, value in members.items():
        if not name.startswith("_") or name in ("__enter__", "__bytes__", "_repr_html_"):
            yield path, name
            yield from python_members(value, f"{path}.{name}")


def python_names(folder, wanted):
    package = import_package()
    from gpuwhy import rows

    classes = [k for k, v in vars(rows).items() if getattr(v, "__module__", "") == rows.__name__]
    for module, names in ((package, package.__all__), (rows, classes)):
        for name in names:
            yield module.__name__, name
            yield from python_members(getattr(module, name), f"{module.__name__}.{name}")


LISTS = {
    "flags": flags,
    "json": json_keys,
    "testlog": testlog_keys,
    "metrics": metrics,
    "c": c_symbols,
    "headers": header_names,
    "python": python_names,
}
