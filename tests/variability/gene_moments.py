"""The exact noise in the example gene's protein, from its moment equations.

Given the environment, the products of two entries of (1, Gon, M, P) have closed linear equations. They are
solved as series in the Hermite polynomials of the environment, in which its own motion is diagonal.
"""

import numpy as np
from scipy.linalg import expm
from scipy.sparse import csc_array
from scipy.sparse.linalg import spsolve

import cellnoise as cn

ONE, GON, M, P = np.eye(4)
TERMS = 24
REACTIONS = {  # for each rate constant: the change, and the propensity divided by the constant
    "k0": (GON, ONE - GON),
    "k1": (-GON, GON),
    "v0": (M, GON),
    "d0": (-M, M),
    "v1": (P, M),
    "d1": (-P, P),
}

TABLE = {  # mean, intrinsic and extrinsic, at (CV, τ) = (1, 1e3), (1, 1e4) and (2, 1e3)
    "k0": [(912.95, 0.3229, 0.3702), (910.95, 0.3228, 0.6330), (798.14, 0.3360, 0.5488)],
    "k1": [(1511.33, 0.2971, 0.3158), (1533.05, 0.2962, 0.5373), (2170.43, 0.2559, 0.3652)],
    "v0": [(1000.00, 0.4031, 0.4920), (1000.00, 0.4057, 0.8663), (1000.00, 0.5844, 0.8819)],
    "d0": [(1644.90, 0.3569, 0.4110), (1919.19, 0.3754, 0.8070), (2669.05, 0.3607, 0.5444)],
    "v1": [(1000.00, 0.4264, 0.4956), (1000.00, 0.4465, 0.8671), (1000.00, 0.6315, 0.8896)],
    "d1": [(1204.67, 0.3052, 0.3821), (1605.61, 0.2645, 0.6454), (1494.71, 0.2852, 0.4993)],
    "v0 v1": [(1789.99, 0.8981, 1.4561)],
    "v0 d0": [(1000.00, 0.3548, 0)],
}


def exact_gene_noise(names, cv, tau):
    """The mean and each η², when the named rates share one log-normal source."""
    ladder = np.diag(np.sqrt(np.arange(1, TERMS)), 1)
    variance = np.log1p(cv**2)
    factor = expm(np.sqrt(variance) * (ladder + ladder.T)) * np.exp(-variance / 2)
    apart, shot = np.kron(np.eye(16), np.diag(-np.arange(TERMS) / tau)), 0
    for name, rate in cn.example("gene").parameters.items():
        change, law = REACTIONS[name]
        scale = rate * (factor if name in names else np.eye(TERMS))
        drift = np.outer(change, law)
        apart = apart + np.kron(np.kron(drift, np.eye(4)) + np.kron(np.eye(4), drift), scale)
        shot = shot + np.kron(np.outer(np.kron(change, change), np.kron(law, ONE)), scale)

    def products(system):
        series = spsolve(csc_array(system[TERMS:, TERMS:]), -system[TERMS:, 0])
        return np.append(1, series[::TERMS]).reshape(4, 4)

    within, between = products(apart + shot), products(apart)
    mean = within[0, 3]
    total, extrinsic = within[3, 3] / mean**2 - 1, between[3, 3] / mean**2 - 1
    return mean, total - extrinsic, extrinsic, total
