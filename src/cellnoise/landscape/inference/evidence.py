"""The measurements behind a landscape."""

from dataclasses import dataclass

from cellnoise.landscape.checks import Check, check_lines
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.growth import Growth
from cellnoise.landscape.inference.sample import Sample


@dataclass(frozen=True, eq=False)
class Evidence:
    """`gain` is the cytometer's reading over the microscope's. `growth` is None if it was given."""

    sample: Sample
    diffusion: Diffusion
    gain: float
    growth: Growth | None
    checks: tuple[Check, ...]
    seed: int

    @property
    def warnings(self) -> tuple[str, ...]:
        failed = [check for check in self.checks if not check.passed]
        cause = "The data contradict the model" if self.diffusion.passed else "Not simple diffusion"
        return (f"{cause}: do not trust the figures below", *check_lines(failed)) if failed else ()
