"""Each layer's launches are sampled, with a frame for each call of a PyTorch module."""

from collections import Counter

from test_lines import run_python
from test_stacks import every_python

# PyTorch is not built for every release of Python.
MODULE = """
import gpu, time
class Module:
    def __init__(self, kind=dict, **children):
        self.training = True
        self._modules = kind(children)
    def _wrapped_call_impl(self, *arguments):
        return self.forward(*arguments)
    __call__ = _wrapped_call_impl
    def forward(self, *path):
        if len(path) > 1:
            return path[0](*path[1:])
        gpu.launch(path[0].encode(), 1); time.sleep(0.04)
"""

PRELUDE = """
import collections
from torch.nn.modules.module import Module
class Net(Module): pass
class Leaf(Module): pass
def call(case, root, *path):
    root(*path, case)
"""


def modules_by_kernel(rows, frame):
    """Of the samples in this frame, by the kernel that was launched last."""
    kernels = {op["correlation"]: op["name"] for op in rows["ops"]}
    launches = [call for call in rows["calls"] if call["kind"] == "launch"]
    seen = {}
    for sample in rows["samples"]:
        before = [call for call in launches if call["start"] <= sample["start"]]
        if before and sample["stack"][0].endswith(frame):
            kernel = kernels[before[-1]["correlation"]]
            seen.setdefault(kernel, Counter())[tuple(sample["modules"])] += 1
    # One sample may fall between a module's call and its launch.
    return {kernel: stacks.most_common(1)[0][0] for kernel, stacks in seen.items()}


def run_with_modules(folder, script, **options):
    package = folder / "site-packages" / "torch" / "nn" / "modules"
    package.mkdir(parents=True)
    (package / "module.py").write_text(MODULE)
    return modules_by_kernel(run_python(folder, PRELUDE + script, **options)[0], " forward")


@every_python
def test_names_a_module_within_its_caller(tmp_path, python):
    script = """
class AClassWithANameOfOverThirtyTwoLetters(Module): pass
leaves = {str(number): Leaf() for number in range(300)}
wide = AClassWithANameOfOverThirtyTwoLetters(größe=(inner := Leaf()))
net = Net(gone=Leaf(), none=None, layers=Module(collections.OrderedDict, **leaves), wide=wide)
del net._modules["gone"]
call("listed", net, leaves["299"])
call("nested", net, wide, inner)
call("skipping", net, inner)
call("stranger", net, Leaf())
wide._modules["renamed"] = wide._modules.pop("größe")
call("renamed", net, inner)
net._modules["layers"]._modules.update({"0": leaves["299"], "299": leaves["0"]})
call("moved", net, leaves["299"])
"""
    assert run_with_modules(tmp_path, script, python=python) == {
        "listed": ("Net Net", "layers.299 Leaf"),
        "nested": ("Net Net", "wide AClassWithANameOfOverThirtyTwoLetters", "größe Leaf"),
        "skipping": ("Net Net", "wide.größe Leaf"),
        "stranger": ("Net Net", "Leaf Leaf"),
        "renamed": ("Net Net", "wide.renamed Leaf"),
        "moved": ("Net Net", "layers.0 Leaf"),
    }


def test_a_shared_kernel_is_sampled_after_each_kernel_that_precedes_it(tmp_path):
    calls = "".join(
        f"    gpu.launch(b'before{n}', 1); gpu.launch(b'gemm', 1); time.sleep(0.002)\n"
        for n in range(8)
    )
    # Its many earlier launches must not count against the later ones.
    early = "import gpu, time\nfor _ in range(2000): gpu.launch(b'gemm', 1)\n"
    rows = run_python(tmp_path, early + "for _ in range(40):\n" + calls)[0]
    gemms = {op["correlation"] for op in rows["ops"] if op["name"] == "gemm"}
    lines = {row["stack"][-1].split()[0] for row in rows["samples"] if row["correlation"] in gemms}
    assert lines >= {f"train.py:{line}" for line in range(4, 12)}


def test_odd_modules_cost_no_other_its_name(tmp_path):
    script = """
leaf, bare, loop = Leaf(), Leaf(), Leaf()
del bare._modules
loop._modules.update({"again": loop, 7: (numbered := Leaf()), "n" * 999: (long := Leaf())})
net = Net(text="no module", scripted=Module(list), bare=bare, loop=loop, far=Module(leaf=leaf))
call("beyond", net, leaf)
call("bare", net, bare, leaf)
call("long", net, long)
call("numbered", net, numbered)
"""
    seen = run_with_modules(tmp_path, script)
    assert seen["beyond"] == seen["bare"] == ("Net Net", "far.leaf Leaf")
    assert seen["long"] == seen["numbered"] == ("Net Net", "Leaf Leaf")
