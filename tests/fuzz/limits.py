"""Running one input under a cap on processor time and memory."""

import resource
import signal
from contextlib import contextmanager

import psutil

SECONDS = 20  # of processor time, so a busy machine does not matter; it is there to end a hang
BYTES = 2**31


class TookTooLong(BaseException):
    """Not an Exception, so that no handler in the code under test can swallow it."""


def _stop(*_):
    raise TookTooLong


@contextmanager
def capped():
    """Raise TookTooLong or MemoryError in code that runs away."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + BYTES
    handler = signal.signal(signal.SIGPROF, _stop)
    resource.setrlimit(resource.RLIMIT_AS, (cap if soft == resource.RLIM_INFINITY else min(cap, soft), hard))
    signal.setitimer(signal.ITIMER_PROF, SECONDS, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        signal.signal(signal.SIGPROF, handler)
