"""A part of a job as bytes that another process can run, and the reply that it sends back."""

import pickle
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from cellnoise.runtime import clusters, progress
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.version import __version__

Reply = tuple[Any, Exception | None]

# Unpickling a parcel runs it. What passes through a scheduler is then plain bytes and a built-in
# function, so the scheduler needs neither cellnoise nor the user's modules.
deliver = pickle.loads


def pack(value: Any) -> bytes:
    """Lambdas and a notebook's functions go by value."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise CellNoiseError(
            f"the work cannot be sent to another process ({error}); open files and connections inside the "
            "function that uses them, or run on threads"
        ) from None


def parcel(work: bytes, item: Any) -> bytes:
    """What `deliver` turns into the reply to `work(item)`."""
    return pickle.dumps(_Parcel(work, pack(item)))


def reply_to(work: Callable[[], Any]) -> Reply:
    """An error travels as a value, which sets it apart from a fault of the executor."""
    try:
        return work(), None
    except Exception as error:
        return None, error


def result_of(reply: Reply) -> Any:
    result, error = reply
    if error is not None:
        raise error
    return result


def shipped_result_of(reply: Reply) -> Any:
    """A worker packs its result itself, since an executor's own pickling may fail on a closure."""
    return pickle.loads(result_of(reply))


def portable(error: Exception) -> Exception:
    """The error if it survives pickling, or else one with the same type's name and the same text."""
    try:
        if str(pickle.loads(pack(error))) == str(error):
            return error
    except Exception:  # as when its constructor takes other arguments than it keeps
        pass
    return CellNoiseError(f"{type(error).__name__}: {error}")


def perform(version: str, work: bytes, item: bytes) -> Reply:
    """The worker's side. Its name and arguments stay fixed, so that any two versions can tell each other."""

    def run() -> Any:
        if version != __version__:
            raise CellNoiseError(
                f"a worker has cellnoise {__version__} and this run has {version}, so their results could "
                "differ; install the same version on every worker"
            )
        try:
            function, argument = _unpacked(work), pickle.loads(item)
        except Exception as error:
            raise CellNoiseError(
                f"a worker cannot load the work ({error}); give it the same Python, packages and modules"
            ) from None
        with progress.listening(clusters.stop_when_cancelled()):
            return pack(function(argument))

    result, error = reply_to(run)
    return result, None if error is None else portable(error)


@lru_cache(maxsize=1)
def _unpacked(work: bytes) -> Any:
    """Parts of one job share the work, and so whatever it has prepared."""
    return pickle.loads(work)


class _Parcel:
    def __init__(self, work: bytes, item: bytes) -> None:
        self._contents = (__version__, work, item)

    def __reduce__(self) -> tuple[Any, ...]:
        return perform, self._contents
