"""Sudden changes to a cell: events and division."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cellnoise.model.expressions import Expression
from cellnoise.model.parser import Formula, as_expression
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, located

# Division at a fixed period comes this share early, so that rounding cannot put the third period of 0.1
# just after an output at 0.3.
EARLY = 1 - 1e-12
MAX_CASCADE = 10_000  # firings in one instant, beyond one for each event

Assignments = tuple[tuple[str, Expression], ...]


@dataclass(frozen=True, init=False)
class Event:
    """Sets species or parameters at each moment that `trigger` turns from false to true.

    All of one event's values are worked out before any is set. The other options are SBML's:

    at_start: whether a trigger that already holds at time 0 fires.
    priority: of events due at once, the highest goes first. Ties are drawn at random, and events
        without a priority follow in the order given.
    persistent: whether it still fires if an earlier event of the same moment undoes its trigger.
    values_at_trigger: whether its values are those of the moment's start, or of its own turn.
    """

    trigger: Expression
    set: Assignments
    name: str | None
    at_start: bool
    priority: Expression | None
    persistent: bool
    values_at_trigger: bool

    def __init__(
        self,
        trigger: Formula,
        set: Mapping[str, Formula] | Assignments,
        *,
        name: str | None = None,
        at_start: bool = True,
        priority: Formula | None = None,
        persistent: bool = True,
        values_at_trigger: bool = True,
    ) -> None:
        switches = {"at_start": at_start, "persistent": persistent, "values_at_trigger": values_at_trigger}
        with located(f"event {name!r}" if name else "event"):
            for option, value in switches.items():
                if not isinstance(value, bool):
                    raise ModelError(f"{option} must be true or false, got {reprlib.repr(value)}")
            vars(self).update(
                trigger=as_expression(trigger),
                set=_assignments("set", set),
                name=None if name is None else str(name),
                priority=None if priority is None else as_expression(priority),
                **switches,
            )

    @property
    def formulas(self) -> list[Expression]:
        """Everything that the event evaluates."""
        return [self.trigger, *filter(None, [self.priority]), *(value for _, value in self.set)]


@dataclass(frozen=True, init=False)
class Division:
    """Cell division, following one daughter: at a `rate`, or after each fixed `period`.

    Each molecule of a species in `partition` stays with probability ½. Species in `reset` are set to
    values worked out in the mother. Other species, such as genes, are copied.
    """

    rate: Expression | None
    period: Expression | None
    partition: tuple[str, ...]
    reset: Assignments

    def __init__(
        self,
        rate: Formula | None = None,
        partition: str | Iterable[str] = (),
        reset: Mapping[str, Formula] | Assignments = (),
        *,
        period: Formula | None = None,
    ) -> None:
        with located("division"):
            if (rate is None) == (period is None):
                raise ModelError("give either a rate or a period")
            vars(self).update(
                rate=None if rate is None else as_expression(rate),
                period=None if period is None else as_expression(period),
                partition=checks.names("partition", partition),
                reset=_assignments("reset", reset),
            )
            if not self.partition and not self.reset:
                raise ModelError("it changes nothing; list the species that are halved in partition")
            for name, _ in self.reset:
                if name in self.partition:
                    raise ModelError(f"{name!r} is both partitioned and reset; choose one")

    @property
    def formulas(self) -> list[Expression]:
        """Everything that division evaluates."""
        return [*filter(None, [self.rate, self.period]), *(value for _, value in self.reset)]


def _assignments(what: str, given: Mapping[str, Formula] | Assignments) -> Assignments:
    try:
        values = dict(given)
    except (TypeError, ValueError):
        raise ModelError(f"{what} must map names to values, got {reprlib.repr(given)}") from None
    return tuple((name, as_expression(value)) for name, value in values.items())
