"""Rows, targets, and the tables that show them."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from statistics import geometric_mean

from llvmlite import binding

from cellnoise.runtime.files import replacing

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
_PACKAGES = ("cellnoise", "numba", "numpy", "scipy", "rebop", "bngsim")


@dataclass(frozen=True)
class Target:
    limit: float
    unit: str = "×"
    is_floor: bool = True

    def met_by(self, value: float) -> bool:
        return value >= self.limit if self.is_floor else value <= self.limit

    def __str__(self) -> str:
        return f"{'≥' if self.is_floor else '≤'} {_figure(self.limit, self.unit)}"


def at_least(ratio: float) -> Target:
    return Target(ratio)


def at_most(limit: float, unit: str) -> Target:
    return Target(limit, unit, is_floor=False)


def vector_target(ratio: float) -> Target | None:
    """A target set for AVX-512. AVX2 is held to 40% of it, and other processors to none."""
    share = {"AVX-512": 1, "AVX2": 0.4}.get(_vector_unit())
    return at_least(share * ratio) if share else None


@dataclass(frozen=True)
class Row:
    """Our cost, and that of each alternative. A target in × judges the ratio, and any other our cost."""

    work: str
    ours: float | None = None
    unit: str = ""
    others: Mapping[str, float] = field(default_factory=dict)
    target: Target | None = None
    stated_ratio: float | None = None

    @property
    def ratio(self) -> float | None:
        """How many times cheaper we are than the best alternative."""
        return min(self.others.values()) / self.ours if self.others else self.stated_ratio

    @property
    def verdict(self) -> str:
        if not self.target:
            return ""
        return "yes" if self.target.met_by(self.ratio if self.target.unit == "×" else self.ours) else "**no**"


def mean_row(rows: Sequence[Row], target: Target | None) -> Row:
    return Row("geometric mean", target=target, stated_ratio=geometric_mean(row.ratio for row in rows))


def table(rows: Sequence[Row]) -> str:
    columns = {
        "Work": [row.work for row in rows],
        "cellnoise": [_figure(row.ours, row.unit) for row in rows],
    }
    for name in dict.fromkeys(name for row in rows for name in row.others):
        columns[name] = [_figure(row.others.get(name), row.unit) for row in rows]
    columns["Ratio"] = [_figure(row.ratio, "×") for row in rows]
    columns["Target"] = [str(row.target or "") for row in rows]
    columns["Met"] = [row.verdict for row in rows]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    lines = [columns, ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def machine() -> str:
    installed = {package.name.lower(): package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _PACKAGES if name in installed)
    return (
        f"{_processor()} ({_vector_unit()}, {os.cpu_count()} cores), {platform.system()}, "
        f"Python {platform.python_version()}; {versions}."
    )


def write(group: str, title: str, text: str) -> None:
    """Put `text` between the group's markers on the page, in a new section if it has none."""
    start, end = f"<!-- {group} -->", f"<!-- /{group} -->"
    page = PAGE.read_text(encoding="utf-8")
    if start not in page:
        page += f"\n## {title}\n\n{start}\n{end}\n"
    before, rest = page.split(start)
    _, after = rest.split(end)
    with replacing(PAGE) as draft:
        draft.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", encoding="utf-8")


def _figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return digits + unit if unit == "×" else f"{digits} {unit}"


def _vector_unit() -> str:
    features = binding.get_host_cpu_features()
    return "AVX-512" if features.get("avx512f") else "AVX2" if features.get("avx2") else platform.machine()


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    name = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return f"{name[1] if name else platform.processor()} {binding.get_host_cpu_name()}"
