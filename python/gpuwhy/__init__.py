"""How busy an NVIDIA GPU was, and why it waited."""

from ._errors import DriverError, Error, InputError
from ._step import step

__version__ = "0.2.0"

# A job that only marks steps should not pay for importing ctypes, dataclasses or typing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._gpus import GpuInfo, list_gpus
    from ._l2_policy import AccessPolicyWindow, AccessProperty, L2Policy, current_l2_policy
    from ._l2_tuner import L2Outcome, L2Trial, L2Tuning, tune_l2
    from ._monitor import HostUsage, Monitor, PerformanceStats
    from ._report import Report, load
    from ._table import Table
    from ._view_formats import ArrayFormat, ViewFormat
    from ._views import ArrayShape, ResourceView, ViewProblem, derive_view, validate_view
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = next(module for module, names in _LAZY.items() if name in names)
        globals()[name] = getattr(import_module(home, __name__), name)
        return globals()[name]

    def __dir__():
        return [*__all__, "__version__"]


_LAZY = {
    "._gpus": ("GpuInfo", "list_gpus"),
    "._l2_policy": ("AccessPolicyWindow", "AccessProperty", "L2Policy", "current_l2_policy"),
    "._l2_tuner": ("L2Outcome", "L2Trial", "L2Tuning", "tune_l2"),
    "._monitor": ("HostUsage", "Monitor", "PerformanceStats"),
    "._report": ("Report", "load"),
    "._table": ("Table",),
    "._view_formats": ("ArrayFormat", "ViewFormat"),
    "._views": ("ArrayShape", "ResourceView", "ViewProblem", "derive_view", "validate_view"),
}

__all__ = [
    "AccessPolicyWindow",
    "AccessProperty",
    "ArrayFormat",
    "ArrayShape",
    "DriverError",
    "Error",
    "GpuInfo",
    "HostUsage",
    "InputError",
    "L2Outcome",
    "L2Policy",
    "L2Trial",
    "L2Tuning",
    "Monitor",
    "PerformanceStats",
    "Report",
    "ResourceView",
    "Table",
    "ViewFormat",
    "ViewProblem",
    "current_l2_policy",
    "derive_view",
    "list_gpus",
    "load",
    "step",
    "tune_l2",
    "validate_view",
]
