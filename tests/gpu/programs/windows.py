"""PyTorch jobs that check their own results. Arguments: the job, and seconds or a count."""

import sys
import threading
import time

import torch

mode, amount = sys.argv[1], float(sys.argv[2])
torch.zeros(1, device="cuda")
deadline = time.monotonic() + amount


def running():
    return time.monotonic() < deadline


def train():
    torch.manual_seed(0)
    layers = [torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU()) for _ in range(8)]
    model = torch.nn.Sequential(*layers).cuda()
    inputs, first = torch.randn(32, 64), None
    while running():
        model.zero_grad()
        model(inputs.cuda()).square().sum().backward()
        gradient = model[0][0].weight.grad.sum().item()
        first = gradient if first is None else first
        assert gradient == first


def count_up(done):
    # Streams come from a pool for each priority, and a capture must not get this one.
    with torch.cuda.stream(torch.cuda.Stream(priority=-1)):
        total, expected = torch.zeros(1, dtype=torch.int64, device="cuda"), 0
        while running():
            for _ in range(5000):
                total.add_(1)
            expected += 5000
            assert total.item() == expected
    done.append(True)


def threads():
    done = []
    workers = [threading.Thread(target=count_up, args=[done]) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(done) == 4


def graph_that_adds(total, nodes, error_mode="global"):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin(capture_error_mode=error_mode)
        for _ in range(nodes):
            total.add_(1)
        graph.capture_end()
    return graph


def capture(error_mode="global"):
    total, expected = torch.zeros(1, dtype=torch.int64, device="cuda").add_(1), 1
    while running():
        graph_that_adds(total, 40, error_mode).replay()
        expected += 40
        assert total.item() == expected


def capture_beside():
    """Captures while another thread launches."""
    done = []
    worker = threading.Thread(target=count_up, args=[done])
    worker.start()
    capture("thread_local")
    worker.join()
    assert done


def compiled():
    """Replays the graphs of torch.compile. They are captured after two calls."""
    double = torch.compile(lambda values: 2 * values + 1, backend="cudagraphs")
    values = torch.ones(64, device="cuda")
    while running():
        assert double(values).sum().item() == 192


def replay():
    total, expected = torch.zeros(1, dtype=torch.int64, device="cuda").add_(1), 1
    graph = graph_that_adds(total, 10)
    while running():
        for _ in range(20):
            graph.replay()
        expected += 200
        assert total.item() == expected


def memory_mib():
    with open("/proc/self/statm") as statm:
        host = int(statm.read().split()[1]) / 256
    free, size = torch.cuda.mem_get_info()
    return host, (size - free) / 2**20


def soak():
    """Prints the host's and the GPU's memory after a tenth of the kernels, and at the end."""
    total = torch.zeros(1, dtype=torch.int64, device="cuda")
    graph, launches = graph_that_adds(total, 1000), int(amount) // 1000
    for launch in range(1, launches + 1):
        graph.replay()
        if launch % 20 == 0:
            assert total.item() == 1000 * launch
        if launch in (launches // 10, launches):
            print(*memory_mib())


def profiled():
    """Prints how many kernels each of two profiles got, and how long they took in microseconds."""
    values = torch.ones(1 << 26, device="cuda")
    for _ in range(2):
        for _ in range(int(amount)):
            values[:1].mul_(1)
        with torch.profiler.profile() as profile:
            for _ in range(100):
                values.sin_()
            torch.cuda.synchronize()
        kernels = [event for event in profile.events() if "sin_kernel" in event.name]
        print(len(kernels), sum(event.device_time for event in kernels))
    for _ in range(100):
        values.cos_()
        torch.cuda.synchronize()
        time.sleep(0.005)


globals()[mode]()
