"""A real Prometheus scrapes a small fleet, and runs every dashboard query and alert rule."""

import contextlib
import json
import re
import socket
import subprocess
from urllib.parse import urlencode

import pytest
from mock_kubelet import MockKubelet, pod
from product import SOURCE, gpuwhy
from serve_support import Endpoint, eventually, exporters, prometheus_tool, served_job, uuid

DEPLOY = SOURCE / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana-dashboard.json").read_text())


class Prometheus(Endpoint):
    def api(self, path, **parameters):
        answer = json.loads(self.request(f"/api/v1/{path}?{urlencode(parameters)}").text)
        assert answer["status"] == "success", answer
        return answer["data"]

    def query(self, expression):
        return self.api("query", query=expression)["result"]

    def is_ready(self):
        with contextlib.suppress(ConnectionError):
            return self.request("/-/ready").status == 200


def reserve_port(stack):
    """A loopback port that refuses connections."""
    holder = stack.enter_context(socket.socket())
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def start_fleet(stack, folder):
    """The port of each machine, by its name."""
    serve = stack.enter_context(exporters(folder))
    kubelet = stack.enter_context(MockKubelet(pod("ml", "train", uuid(0)))).start()
    (folder / "file").touch()
    trouble = "gpus=3;gpu1.throttle=0x40;gpu1.ecc_uncorrected=1;gpu1.utilization=100;gpu1.gpm.2=1"
    trouble += ";gpu0.utilization=0;gpu0.gpm.1=0;gpu0.gpm.10=0;gpu0.processes=5000001:1"
    troubled = serve(trouble, "--idle-after-s", 0, "--slurm-allocations", folder / "file")
    troubled.page_with("gpuwhy_gpu_xid_watch_up", 1, gpu=1)
    troubled.set(f"{trouble};gpu1.xids=31,79;gpu2.all=15")
    steps = "init repeat 100000 [ kernel step 1000 sync sleep 20000 ]"
    return {
        "healthy": serve("gpus=2;processes=5000001:64;throttle=4", kubelet=kubelet.socket).port,
        "troubled": troubled.port,
        "driverless": serve("nvmlInit_v2=18").port,
        "job": stack.enter_context(served_job(folder, steps)).port,
        "dead": reserve_port(stack),
    }


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with contextlib.ExitStack() as stack:
        targets = [
            {"targets": [f"127.0.0.1:{port}"], "labels": {"instance": name}}
            for name, port in start_fleet(stack, folder).items()
        ]
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(DEPLOY / "alerts.yml")],
            "scrape_configs": [{"job_name": "gpuwhy", "static_configs": targets}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(configuration))
        with contextlib.ExitStack() as briefly:
            client = Prometheus(reserve_port(briefly))
        command = [
            prometheus_tool("prometheus"),
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address=127.0.0.1:{client.port}",
            "--log.level=error",
        ]
        server = stack.enter_context(subprocess.Popen(command))
        stack.callback(server.kill)
        eventually(client.is_ready)
        eventually(lambda: len(client.query("up == 1")) == 4)
        yield client


def test_every_dashboard_query_has_data(prometheus):
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    assert len(queries) > 20
    for query in queries:
        eventually(lambda query=query: prometheus.query(query.replace("$instance", ".*")))
        assert not prometheus.query(query.replace("$instance", "dead")), query
    variable = DASHBOARD["templating"]["list"][1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable).groups()
    assert len(prometheus.api(f"label/{label}/values", **{"match[]": metric})) == 4


def test_every_alert_goes_off_where_it_should_and_nowhere_else(prometheus):
    def alerts():
        (group,) = prometheus.api("rules")["groups"]
        return {
            rule["name"]: {alert["labels"]["instance"] for alert in rule["alerts"]}
            for rule in group["rules"]
        }

    eventually(lambda: all(alerts().values()))
    elsewhere = {"GpuExporterDown": "dead", "GpuDriverDown": "driverless"}
    assert len(alerts()) == (DEPLOY / "alerts.yml").read_text().count("- alert:")
    assert alerts() == {name: {elsewhere.get(name, "troubled")} for name in alerts()}
    for alert in prometheus.api("alerts")["alerts"]:
        assert alert["labels"]["instance"] in alert["annotations"]["summary"]


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("avg(DCGM_FI_DEV_GPU_TEMP{})", 45),
        ("sum(DCGM_FI_DEV_POWER_USAGE{})", 600),
        ("DCGM_FI_DEV_SM_CLOCK{} * 1000000", 1755e6),
        ("DCGM_FI_DEV_GPU_UTIL{}", 50),
        ("DCGM_FI_DEV_FB_USED{}", 1024),
        ("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{}", 0.3),
    ],
)
def test_the_queries_of_dcgm_exporters_dashboard(prometheus, query, value):
    query = query.replace("{}", '{instance=~"healthy", gpu=~"0|1"}')
    results = eventually(lambda: prometheus.query(query))
    assert {float(result["value"][1]) for result in results} == {value}


def test_promtool_accepts_the_rules():
    command = [prometheus_tool("promtool"), "check", "rules", "--lint-fatal", DEPLOY / "alerts.yml"]
    subprocess.run(command, check=True)


@pytest.mark.parametrize("name", ["gpuwhy.service", "slurm/gpuwhy.service.conf", "Dockerfile"])
def test_cluster_files_use_real_flags_and_dcgm_exporters_port(name):
    command = re.search(r'gpuwhy[", ]+serve((?:.*\\\n)*.*)', (DEPLOY / name).read_text())[1]
    assert re.search(r'--metrics-port[", ]+9400', command)
    known = gpuwhy("serve", "--help").stdout.split()
    assert set(re.findall(r"--[\w-]+", command)) <= set(known)


def test_kubernetes_restarts_a_failing_exporter_only_after_its_alert():
    probe = (DEPLOY / "daemonset.yaml").read_text()
    period_s, failures = re.search(
        r"periodSeconds: (\d+)\s+failureThreshold: (\d+)", probe
    ).groups()
    alert = re.search(r"GpuDriverDown\n.*\n\s+for: (\d+)m", (DEPLOY / "alerts.yml").read_text())
    # Kubelet waits ever longer before it restarts a container that ran for under ten minutes.
    assert int(period_s) * (int(failures) - 1) > 60 * max(int(alert[1]), 10)
