"""The same analysis as `agentrt analyze`, vectorised with NumPy, for a CSV with no missing rows.

It prints the seconds that it took, without starting Python or importing anything, and the last
arm's average Regression, by which the caller checks that both did the same job.
"""

import csv
import sys
import time
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]
DRAWS = 10_000


def read(path: str) -> dict[str, dict[str, Array]]:
    """Returns outcomes by suite and method, as tasks by trials."""
    cells: dict[tuple[str, str], dict[tuple[str, int], float]] = defaultdict(dict)
    with open(path, newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for _, suite, method, trial, task, outcome, _ in rows:
            cells[suite, method][task, int(trial)] = float(outcome)
    suites: dict[str, dict[str, Array]] = defaultdict(dict)
    for (suite, method), outcomes in cells.items():
        keys = sorted(outcomes)
        suites[suite][method] = np.array([outcomes[k] for k in keys]).reshape(-1, keys[-1][1] + 1)
    return suites


def describe(arm: Array, baseline: Array, rng: np.random.Generator) -> list[object]:
    """Returns MSR, pass^k, pass@k, the paired difference with its interval, and the sign-flip test."""
    tasks, trials = arm.shape
    passed, k = arm.sum(axis=1, keepdims=True), np.arange(1, trials + 1)
    all_pass = special.comb(passed, k) / special.comb(trials, k)
    all_fail = special.comb(trials - passed, k) / special.comb(trials, k)
    d = arm.mean(axis=1) - baseline.mean(axis=1)
    margin = special.stdtrit(tasks - 1, 0.975) * d.std(ddof=1) / np.sqrt(tasks)
    sizes, counts = np.unique(np.abs(d[d != 0]).round(9), return_counts=True)
    totals = (2 * rng.binomial(counts, 0.5, (DRAWS, len(counts))) - counts) @ sizes
    p = (np.abs(totals) >= abs(d.sum()) - 1e-7).mean()
    msr = arm.mean(), arm.mean(axis=0).std(ddof=1)
    return [msr, all_pass.mean(axis=0), all_pass.std(axis=0), all_fail.mean(axis=0), d.mean(), margin, p]


def main() -> None:
    start = time.perf_counter()
    rng = np.random.default_rng(0)
    results: list[object] = []
    means = []
    for arms in read(sys.argv[1]).values():
        baseline = arms["no-memory"]
        good = (baseline[:, :3].sum(axis=1) >= 2) * 1.0
        tasks = len(good)
        columns = [np.ones(tasks), 1 - good, good]
        for arm in arms.values():
            results.append(describe(arm, baseline, rng))
            rate = (arm[:, 3:] if arm is baseline else arm[:, :3]).mean(axis=1)
            columns += [arm[:, :3].mean(axis=1), rate * (1 - good), (1 - rate) * good]
        weights = np.vstack([np.ones(tasks), rng.multinomial(tasks, np.full(tasks, 1 / tasks), DRAWS)])
        sums = (weights @ np.column_stack(columns)).reshape(1 + DRAWS, -1, 3)
        means.append(sums[:, 1:] / sums[:, :1])
    means.append(np.mean(means, axis=0))
    results += [np.nanpercentile(m[1:], [2.5, 97.5], axis=0) for m in means]
    print(time.perf_counter() - start, means[-1][0, -1, 2])


main()
