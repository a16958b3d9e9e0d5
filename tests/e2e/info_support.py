"""Runs `gpuwhy info` on a scenario of the fake NVML."""

import json

import jsonschema
from product import SOURCE, environment, gpuwhy

GIB = 1 << 30
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((SOURCE / "docs" / "info.schema.json").read_text())
)
ACTIVITY = ("--activity", "--metrics-interval-ms", 10)


def info_environment(scenario="", driver="nvml", **variables):
    settings = {"LC_ALL": "C.UTF-8", "COLUMNS": "", "NO_COLOR": "", "TERM": "xterm", **variables}
    return environment([driver], FAKE_NVML=scenario, **settings)


def info(scenario="", *arguments, **variables):
    return gpuwhy("info", *arguments, env=info_environment(scenario, **variables))


def info_text(scenario="", *arguments, **variables):
    result = info(scenario, *arguments, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


def checked(output):
    document = json.loads(output)
    SCHEMA.validate(document)
    return document


def info_json(scenario="", *arguments, **variables):
    return checked(info_text(scenario, "--format", "json", *arguments, **variables))


def only_gpu(scenario="", *arguments, **variables):
    (gpu,) = info_json(scenario, *arguments, **variables)["gpus"]
    return gpu


def row(text, label):
    """What follows the first row's label."""
    line = next(line for line in text.splitlines() if line.startswith(f"  {label} "))
    return line[len(label) + 2 :].strip()
