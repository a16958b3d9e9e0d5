"""Kubelet's pod-resources API, on a real gRPC server and a socket of its own."""

import tempfile
from concurrent.futures import ThreadPoolExecutor

import grpc


def field(number, *parts):
    payload = b"".join(part if isinstance(part, bytes) else part.encode() for part in parts)
    size, length = len(payload), b""
    while size >= 128:
        length += bytes([size & 127 | 128])
        size >>= 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def pod(namespace, name, *devices, resource="nvidia.com/gpu"):
    """One entry of a ListPodResourcesResponse, with a container named main."""
    listed = field(2, field(1, resource), *(field(2, device) for device in devices))
    cpu_ids = b"\x18\x07"
    container = field(3, field(1, "main"), listed, cpu_ids)
    return field(1, field(1, name), field(2, namespace), container, field(3, field(1, "sidecar")))


class MockKubelet:
    """`answer` is the response's bytes, or a function of the call's context."""

    def __init__(self, answer=b""):
        self.answer = answer
        # pytest's folders can be too long for a socket's path.
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")
        self.socket = f"{self.folder.name}/kubelet.sock"
        self.server = None

    def start(self):
        def list_pods(request, context):
            assert request == b""
            return self.answer(context) if callable(self.answer) else self.answer

        methods = {"List": grpc.unary_unary_rpc_method_handler(list_pods)}
        service = grpc.method_handlers_generic_handler("v1.PodResourcesLister", methods)
        self.server = grpc.server(ThreadPoolExecutor(2), [service])
        self.server.add_insecure_port(f"unix:{self.socket}")
        self.server.start()
        return self

    def stop(self):
        if self.server:
            self.server.stop(0).wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self.folder.cleanup()
