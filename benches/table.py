"""Measured quantities, their targets, and the table that shows them."""

from dataclasses import dataclass
from typing import Literal

HEADER = "| Work | edgewatch | Beside | Ratio | Must | Aim | Result |\n|---|--:|---|--:|--:|--:|---|"
MIB = 1 << 20

Unit = Literal["seconds", "rate", "bytes", "share", "longer", "faster"]


def show(value: float, unit: Unit) -> str:
    match unit:
        case "seconds":
            return f"{digits(value)} s" if value >= 1 else f"{digits(value * 1000)} ms"
        case "rate":
            return f"{digits(value)}/s"
        case "bytes":
            return f"{digits(value / MIB)} MiB" if value >= MIB else f"{value:,.0f} B"
        case "share":
            return f"{value:.2%}"
        case "longer":
            return f"{digits(value)} × as much"
        case "faster":
            return f"{digits(value)} × as fast"


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Beside:
    name: str
    value: float
    # "longer" divides edgewatch's figure by this one, and "faster" compares their speeds.
    compare: Literal["longer", "faster"] = "faster"


@dataclass(frozen=True)
class Row:
    """With `beside`, the targets are for the ratio. Without it, they are for the value."""

    work: str
    value: float
    unit: Unit = "seconds"
    beside: Beside | None = None
    must: float | None = None
    aim: float | None = None

    def judged_figure(self) -> tuple[float, Unit]:
        if self.beside is None:
            return self.value, self.unit
        ratio = self.value / self.beside.value
        is_inverse = self.beside.compare == "faster" and self.unit != "rate"
        return 1 / ratio if is_inverse else ratio, self.beside.compare

    def meets(self, target: float | None) -> bool:
        figure, unit = self.judged_figure()
        return target is not None and (figure >= target if unit in ("rate", "faster") else figure <= target)

    def verdict(self) -> str:
        if self.meets(self.aim):
            return "aim met"
        if self.must is None:
            return "" if self.aim is None else "aim missed"
        return "must met" if self.meets(self.must) else "MISSED"

    def markdown(self, judged: bool) -> str:
        figure, unit = self.judged_figure()
        sign = "≥" if unit in ("rate", "faster") else "≤"
        targets = [
            "" if target is None else f"{sign} {f'{target:g} ×' if self.beside else show(target, unit)}"
            for target in (self.must, self.aim)
        ]
        beside = ["", ""]
        if self.beside:
            beside = [f"{self.beside.name}: {show(self.beside.value, self.unit)}", show(figure, unit)]
        cells = [self.work, show(self.value, self.unit), *beside, *targets, self.verdict() if judged else ""]
        return f"| {' | '.join(cells)} |"
