"""Logistic regression, and how its odds divide known languages from foreign ones."""

import numpy as np
from scipy import optimize, special

LEVELS = (-2, 0, 2, 4)


def fit(x: np.ndarray, truth: np.ndarray, penalty: float) -> tuple[np.ndarray, float]:
    """Weights and a bias. Both classes count alike, and the penalty is on the weights of standardised inputs."""
    mean, deviation = x.mean(axis=0), x.std(axis=0) + 1e-6
    z, counts = ((x - mean) / deviation).astype(float), np.where(truth, 0.5 / truth.mean(), 0.5 / (1 - truth.mean()))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weight = parameters[:-1]
        odds = z @ weight + parameters[-1]
        errors = counts * (special.expit(odds) - truth)
        value = counts @ (np.logaddexp(0, odds) - truth * odds) + penalty / 2 * weight @ weight
        return value, np.append(errors @ z + penalty * weight, errors.sum())

    best = optimize.minimize(loss, np.zeros(x.shape[1] + 1), jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return best[:-1] / deviation, best[-1] - best[:-1] @ (mean / deviation)


def report(odds: np.ndarray, is_foreign: np.ndarray, language: np.ndarray) -> None:
    print(f"clips above log-odds of {LEVELS}")
    groups = {"foreign": is_foreign, "known": ~is_foreign} | {code: language == code for code in sorted(set(language))}
    for name, chosen in groups.items():
        print(f"{name:8} {chosen.sum():5}", *(f"{np.mean(odds[chosen] > level):7.1%}" for level in LEVELS))
