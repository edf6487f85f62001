"""Comparing an estimate with an exact answer."""

import numpy as np


def exact(mean, intrinsic_variance, extrinsic_variance=0.0):
    variances = np.array([intrinsic_variance, extrinsic_variance, intrinsic_variance + extrinsic_variance])
    return mean, *variances / mean**2


def assert_agrees(result, expected):
    """The mean and each η² lie within five standard errors plus 0.5%."""
    misses, errors = np.subtract(result.squared, expected), np.array(result.squared_stderr)
    assert (abs(misses) <= 5 * errors + 0.005 * np.abs(expected)).all(), (result.squared, errors, expected)
