"""Elementary functions as straight-line arithmetic, good to a few units in the last place."""

import math

from numba import uint64

from cellnoise.simulation.kernel.primitives import as_bits, as_float, fma, inlined, polynomial, select

_LN2, _LN2_REST = 0.6931471805599453, 2.3190468138462996e-17
_PI_REST = 1.2246467991473532e-16
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, and leaves that in the lowest bits
_ONE_BITS, _ROOT_HALF_BITS = 0x3FF0000000000000, 0x3FE6A09E667F3BCD

_ATANH_SERIES = tuple(2 / (2 * n + 1) for n in range(10))
_EXP_SERIES = tuple(1 / math.factorial(n + 1) for n in range(13))
_SIN_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(1, 11))


@inlined
def log_of_normal(x: float) -> float:
    """The logarithm of a positive number that is neither subnormal nor infinite."""
    bits = as_bits(x) + uint64(_ONE_BITS - _ROOT_HALF_BITS)  # so that the mantissa lies in [√½, √2)
    exponent = as_float((bits >> uint64(52)) | uint64(0x4330000000000000)) - (2.0**52 + 1023)
    mantissa = as_float((bits & uint64(2**52 - 1)) + uint64(_ROOT_HALF_BITS))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(exponent, _LN2, ratio * polynomial(ratio * ratio, _ATANH_SERIES))


@inlined
def ln(x: float) -> float:
    tiny = x < 1e-300
    regular = log_of_normal(select(tiny, x * 2.0**128, x)) - select(tiny, 128 * _LN2, 0.0)
    return select(x > 0.0, select(x < math.inf, regular, x), select(x == 0.0, -math.inf, math.nan))


@inlined
def exp(x: float) -> float:
    """The exponential; results below 1e-307 are 0."""
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    twos = rounded - _ROUNDER
    rest = fma(twos, -_LN2_REST, fma(twos, -_LN2, x))
    half_scale = as_float((as_bits(rounded) + uint64(1022)) << uint64(52))  # 2^1024 would not fit
    value = fma(rest, polynomial(rest, _EXP_SERIES), 1.0) * 2.0 * half_scale
    return select(x < -707.0, 0.0, select(x > 710.0, math.inf, value))


@inlined
def power(base: float, exponent: float) -> float:
    return power_from_log(base, exponent, ln(abs(base)))


@inlined
def power_from_log(base: float, exponent: float, log_of_size: float) -> float:
    """base^exponent, given ln|base|. The usual Hill coefficients are plain products, and so exact."""
    square = base * base
    if (exponent == 1.0) | (exponent == 2.0) | (exponent == 3.0) | (exponent == 4.0):
        return select(exponent < 2.0, base, square) * select(
            exponent < 3.0, 1.0, select(exponent < 4.0, base, square)
        )
    size = exp(exponent * log_of_size)
    half = 0.5 * exponent
    past_even = abs(half - (half + _ROUNDER - _ROUNDER))
    sign = select(past_even == 0.0, 1.0, select(past_even == 0.5, -1.0, math.nan))
    return select(exponent == 0.0, 1.0, select(base < 0.0, sign * size, size))


@inlined
def sine(x: float, half_turns: float) -> float:
    """sin(x + half_turns·π), never outside [−1, 1]."""
    rounded = fma(x, 1 / math.pi, half_turns) + _ROUNDER
    turns = rounded - _ROUNDER - half_turns
    rest = fma(turns, -_PI_REST, fma(turns, -math.pi, x))
    square = rest * rest
    value = fma(rest * square, polynomial(square, _SIN_SERIES), rest)
    value = select(value > 1.0, 1.0, select(value < -1.0, -1.0, value))
    return as_float(as_bits(value) ^ (as_bits(rounded) << uint64(63)))


@inlined
def tanh(x: float) -> float:
    return select(abs(x) < 1e-3, x - x * x * x / 3.0, 1.0 - 2.0 / (exp(2.0 * x) + 1.0))
