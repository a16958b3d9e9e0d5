"""Reports on recordings and traces."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Iterable
from typing import Any, Union

from ._errors import InputError
from ._report_command import ReportCommand
from ._table import typed_fields
from .rows import ReportData

_Path = Union[str, "os.PathLike[str]"]


class Report(ReportData):
    """What `gpuwhy report` says, with an attribute for each key of its JSON. `load` makes one."""

    def __init__(self, command: ReportCommand) -> None:
        self._command = command
        super().__init__(**typed_fields(ReportData, self.to_dict()))

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        data: dict[str, Any] = json.loads(self._command.output("json"))
        return data

    def to_text(self) -> str:
        """The report as a terminal shows it. The first call reads the files again."""
        return self._command.output("text")

    def to_html(self) -> str:
        """A page that loads nothing else. The first call reads the files again."""
        return self._command.output("html")

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        findings = ", ".join(finding.id for finding in self.findings) or "no findings"
        findings = self.failure.kind if self.failure else findings
        return f"<gpuwhy.Report on {' '.join(self.command) or 'a trace'}: {findings}>"

    def _repr_html_(self) -> str:
        # With no origin of its own, the page cannot reach the notebook, nor its styles leak out.
        return (
            '<iframe title="gpuwhy report" sandbox="allow-scripts" '
            'style="width: 100%; height: 800px; border: 0" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )


def load(
    *files: _Path | Iterable[_Path],
    step_range: str | None = None,
    items_per_step: float | None = None,
    item_name: str | None = None,
) -> Report:
    """Reports on recordings, PyTorch profiler traces or Nsight Systems exports.

    Several files, or a folder, are the ranks of one job. The options are `gpuwhy report`'s flags.
    """
    groups = ([each] if isinstance(each, (str, bytes, os.PathLike)) else each for each in files)
    paths = [os.path.expanduser(os.fsdecode(path)) for group in groups for path in group]
    if not paths or "" in paths:
        raise InputError("load needs the name of a file or a folder")
    options = {"step-range": step_range, "items-per-step": items_per_step, "item-name": item_name}
    flags = [f"--{name}={value}" for name, value in options.items() if value not in (None, "")]
    return Report(ReportCommand(paths, flags))
