"""A noise decomposition in words."""

from cellnoise.report.content import (
    MOST_RELATIVE_ERROR,
    Check,
    Findings,
    Picture,
    Table,
    approximation,
    rounded,
)
from cellnoise.runtime.wording import with_error
from cellnoise.variability.result import Figures, NoiseDecomposition

_CAPTION = (
    "Left: two identical reporters in the same cell. Spread along the diagonal is extrinsic, and spread "
    "across it is intrinsic. Right: each noise. Their squares add up."
)


def findings(result: NoiseDecomposition) -> Findings:
    note = result.details.get("note")
    name = result.details["channels"][0] if result.details.get("channels") else result.species
    spread = (
        f"{name} has a mean of {rounded(result.mean)}, and differs between cells by "
        f"{rounded(100 * result.total)}% of that (its standard deviation)."
    )
    return Findings(
        f"Noise in {result.species}",
        [spread, _cause(result)] if result.total else [f"{result.species} is the same in every cell."],
        [_table(result)],
        _checks(result) + ([Check("range", False, note)] if note else []),
        [Picture(result, _CAPTION)],
        {"method": result.method} | result.details,
    )


def _cause(result: NoiseDecomposition) -> str:
    intrinsic = "intrinsic, from the chance timing of the reactions"
    extrinsic = "extrinsic, from what two copies in one cell would share"
    share = result.squared.extrinsic / result.squared.total
    if not _is_precise(result):
        return f"At a rough estimate, {min(max(share, 0), 1):.0%} of the variance is {extrinsic}."
    if abs(share) < 1e-9:
        return f"All of the variance is {intrinsic}."
    if result.intervals["extrinsic"][0] == 0:
        return f"The variance is {intrinsic}. No extrinsic part can be told from zero."
    parts = sorted([(share, extrinsic), (1 - share, intrinsic)], reverse=True)
    return "Of the variance, {:.1%} is {}, and {:.1%} is {}.".format(*parts[0], *parts[1])


def _table(result: NoiseDecomposition) -> Table:
    labels = ("mean", "intrinsic noise", "extrinsic noise", "total noise")
    is_sampled = result.method in ("simulation", "measurement")
    rows = [
        [label, with_error(getattr(result, name), error)]
        + ["{:.4g} to {:.4g}".format(*result.intervals[name])] * is_sampled
        for label, name, error in zip(labels, Figures._fields, result.stderr, strict=True)
    ]
    header = ["", "value ± standard error", "95% interval"] if is_sampled else []
    return Table(rows, header, f"Noise is SD / mean; by {result.method}")


def _relative_error(result: NoiseDecomposition) -> float:
    return max(result.squared_stderr[1:]) / result.squared.total if result.total else 0.0


def _is_precise(result: NoiseDecomposition) -> bool:
    return bool(_relative_error(result) <= MOST_RELATIVE_ERROR)


def _checks(result: NoiseDecomposition) -> list[Check]:
    if result.method == "moments":
        return [Check("exact method", True, "the moment equations were solved, with no sampling")]
    if result.method not in ("simulation", "measurement"):
        return [approximation(result.method)]
    is_simulated, is_precise = result.method == "simulation", _is_precise(result)
    statement = f"each part's standard error is at most {_relative_error(result):.1%} of the total variance"
    if not is_precise:
        statement += "; lower rtol or lengthen the duration" if is_simulated else "; measure more cells"
    checks = [Check("exact method", True, "every reaction was simulated")] * is_simulated
    if not is_simulated and result.squared_limits and result.squared_limits[1].extrinsic < 0:
        checks.append(
            Check("reporters", False, "they are anticorrelated, so not the independent copies assumed")
        )
    return [*checks, Check("precision", is_precise, statement)]
