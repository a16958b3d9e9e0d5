"""Has PyTorch's CPU build launch a kernel on the fake driver inside each operator that computes."""

import fake_gpu
import torch
from torch.utils._python_dispatch import TorchDispatchMode

NO_KERNEL = ("empty", "_unsafe_view", "_local_scalar_dense", "_record_function")


class Kernels(TorchDispatchMode):
    def __init__(self, microseconds=20, names_sizes=False, kernel_of=None):
        super().__init__()
        self.microseconds = microseconds
        self.names_sizes = names_sizes
        self.kernel_of = kernel_of
        fake_gpu.driver()

    @classmethod
    def _should_skip_dynamo(cls):
        """Importing Dynamo takes seconds."""
        return False

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        name = function.overloadpacket.__name__
        if not function.is_view and not name.startswith(NO_KERNEL):
            if self.names_sizes and arguments and torch.is_tensor(arguments[0]):
                name += f"_{arguments[0].numel()}"
            if self.kernel_of:
                kernel, microseconds = self.kernel_of(name)
                fake_gpu.driver().fake_cuda_launch(kernel.encode(), microseconds)
            else:
                fake_gpu.launch(name, self.microseconds)
        # On a GPU the operator would not be called a second time.
        torch.autograd._enable_record_function(False)
        try:
            return function(*arguments, **(keywords or {}))
        finally:
            torch.autograd._enable_record_function(True)
