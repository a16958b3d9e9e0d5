"""Requests that are slow, huge, malformed or many."""

import contextlib
import http.client
import resource
import socket

import pytest
from serve_support import eventually

GET = b"GET /metrics HTTP/1.1\r\nHost: x\r\n"


def connect(exporter):
    return socket.create_connection(("127.0.0.1", exporter.port), timeout=30)


def until_closed(client):
    received = b""
    with contextlib.suppress(ConnectionError):
        while block := client.recv(1 << 16):
            received += block
    return received


def test_paths_and_methods(serve):
    exporter = serve()
    for path in ("/metrics", "/metrics/", "/metrics?x=1"):
        response = exporter.request(path)
        assert "gpuwhy_build_info" in response.text
        assert response.getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
    assert exporter.request("/<script>").status in (400, 404)
    assert exporter.request("/other").status == 404
    for method in ("POST", "HEAD", "DELETE"):
        response = exporter.request("/metrics", method)
        assert (response.status, response.getheader("Allow")) == (405, "GET")


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
        (b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n", 400),
        (GET + b"A: b\r\n" * 3000 + b"\r\n", 400),
        (GET + b"Content-Length: -1\r\n\r\n", 400),
        (GET + b"Content-Length: 99999999999\r\n\r\n", 413),
        (b"BREW /metrics HTTP/1.1\r\n\r\n", 501),
    ],
    ids=["junk", "long path", "many headers", "negative body", "huge body", "unknown method"],
)
def test_a_bad_request_gets_an_error_and_is_closed(serve, request_bytes, status):
    exporter = serve()
    with connect(exporter) as client:
        client.sendall(request_bytes)
        assert until_closed(client).split()[1] == str(status).encode()
    assert exporter.health()[0] == 200


@pytest.mark.parametrize(
    ("start", "filler"),
    [(GET + b"Transfer-Encoding: chunked\r\n\r\n", b"0"), (b"", GET + b"\r\n")],
    ids=["endless chunk size", "requests whose answers are never read"],
)
def test_a_flood_on_one_connection_is_cut_off(serve, start, filler):
    exporter = serve()
    with connect(exporter) as client, pytest.raises(ConnectionError):
        client.sendall(start + filler * ((64 << 20) // len(filler)))
    assert exporter.health()[0] == 200


def test_slow_and_silent_clients_are_closed_and_a_steady_one_is_not(serve):
    exporter = serve()
    steady = http.client.HTTPConnection("127.0.0.1", exporter.port)
    with contextlib.closing(steady), connect(exporter) as silent, connect(exporter) as slow:
        steady.connect()
        first_socket = steady.sock
        slow.sendall(GET)

        def slow_is_closed():
            steady.request("GET", "/health")
            assert steady.getresponse().read()
            try:
                slow.sendall(b"a")
            except ConnectionError:
                return True

        eventually(slow_is_closed)
        assert until_closed(silent) == b""
        assert slow_is_closed() and steady.sock is first_socket


def test_idle_connections_neither_lock_a_scraper_out_nor_leak(serve):
    exporter = serve(interval_ms=3_600_000)
    before = exporter.count("fd")
    with contextlib.ExitStack() as clients:
        for _ in range(600):
            clients.enter_context(connect(exporter))
        assert exporter.health()[0] == 200
        assert exporter.count("fd") <= before + 256 + 8
    for _ in range(200):
        with connect(exporter) as impatient:
            impatient.sendall(GET + b"\r\n")
    eventually(lambda: exporter.count("fd") <= before)


def test_it_recovers_from_running_out_of_descriptors(serve):
    exporter = serve("", "--allow-metrics=false")
    resource.prlimit(exporter.process.pid, resource.RLIMIT_NOFILE, (32, 32))
    with contextlib.ExitStack() as clients:
        for _ in range(40):
            clients.enter_context(connect(exporter))
        eventually(lambda: exporter.count("fd") == 32)
    assert exporter.health()[0] == 200
    assert len(exporter.stderr.splitlines()) == 1
