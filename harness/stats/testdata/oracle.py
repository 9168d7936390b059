"""Writes random outcomes to the CSV file it is given, and prints what SciPy and NumPy make of them."""

import itertools
import json
import sys

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Table = NDArray[np.float64]  # tasks by trials
rng = np.random.default_rng(7)


def figures(arm: Table, baseline: Table, cluster: int) -> dict[str, float]:
    tasks, trials = arm.shape
    passed = arm.sum(axis=1)
    all_of_2 = special.comb(passed, 2) / special.comb(trials, 2)
    found = {
        "msr": arm.mean(),
        "msr_se": stats.sem(arm.mean(axis=0)),
        "pass^2": all_of_2.mean(),
        "pass^2 se": stats.sem(all_of_2),
        "pass@2": 1 - (special.comb(trials - passed, 2) / special.comb(trials, 2)).mean(),
    }
    ours, theirs = (t.reshape(-1, cluster * trials).mean(axis=1) for t in (arm, baseline))
    found["diff"] = (ours - theirs).mean()
    found["diff_lo"], found["diff_hi"] = stats.ttest_rel(ours, theirs).confidence_interval()
    lead = (arm - baseline).reshape(-1, cluster * trials).sum(axis=1)  # whole numbers, so ties are exact
    test = stats.permutation_test((lead,), np.sum, permutation_type="samples", n_resamples=20_000, rng=rng)
    found["~p"] = test.pvalue

    good = baseline[:, :3].sum(axis=1) >= 2
    rate = arm[:, :3].mean(axis=1)
    weights = rng.multinomial(tasks, np.full(tasks, 1 / tasks), 10_000)
    for name, value, eligible in (("gain", rate, ~good), ("regression", 1 - rate, good)):
        found[name] = value[eligible].mean()
        means = weights @ (value * eligible) / (weights @ eligible)
        found[f"~{name}_lo"], found[f"~{name}_hi"] = np.percentile(means, [2.5, 97.5])
    return found


def effort(cluster: int) -> dict[str, object]:
    """Returns two arms' random steps and outcomes, as tasks by trials, and the paired changes in steps."""
    tasks, trials = cluster * int(rng.integers(30, 60)), 3
    length = rng.lognormal(2.5, 0.6, (tasks, 1))
    steps = [np.ceil(length * rng.lognormal(shift, 0.4, (tasks, trials))) for shift in (0, -0.1)]
    passed = [rng.random((tasks, trials)) < 0.5 for _ in steps]

    def change(baseline: Table, arm: Table) -> list[float]:
        test = stats.ttest_rel(arm, baseline)
        return [(arm - baseline).mean(), *test.confidence_interval(), test.pvalue]

    changes = [change(*(s.reshape(-1, cluster * trials).mean(axis=1) for s in steps))]
    if cluster == 1:  # leaving tasks out would make clusters unequal, which SciPy's test does not cover
        both = passed[0].any(axis=1) & passed[1].any(axis=1)
        means = ((s * p)[both].sum(axis=1) / p[both].sum(axis=1) for s, p in zip(steps, passed, strict=True))
        changes.append(change(*means))
    return {
        "cluster": cluster,
        "steps": [s.astype(int).tolist() for s in steps],
        "passed": [p.tolist() for p in passed],
        "changes": changes,
    }


def main() -> None:
    suites = {}
    with open(sys.argv[1], "w") as out:
        print("benchmark,suite,method,trial,sample_id,outcome", file=out)
        for case in range(12):
            env, cluster = (("ops", 1), ("appworld", 3))[case % 2]
            tasks, trials = 3 * int(rng.integers(25, 60)), int(rng.integers(3, 7))
            ease = rng.beta(0.8, 0.8, (tasks, 1))
            baseline, arm = ((rng.random((tasks, trials)) < ease + lift).astype(float) for lift in (0, 0.04))
            for method, table in (("no-memory", baseline), ("arm", arm)):
                for i, j in itertools.product(range(tasks), range(trials)):
                    print(f"{env},{case},{method},{j},s{i // 3}_{i % 3 + 1},{table[i, j]:.0f}", file=out)
            suites[case] = figures(arm, baseline, cluster)

    rankings = []
    for case in range(200):
        size = int(rng.integers(3, 34))
        x, y = rng.random((2, size)) if case % 2 else rng.integers(0, 6, (2, size)) * 1.0
        result = stats.kendalltau(x, x + 2 * y)
        if not np.isnan(result.statistic):
            rankings.append({"values": [list(x), list(x + 2 * y)], "tau": result.statistic, "p": result.pvalue})
    mcnemar = [[a, b, stats.binomtest(a, a + b).pvalue] for a, b in rng.integers(1, 80, (50, 2)).tolist()]
    efforts = [effort(cluster) for cluster in (1, 3) * 4]
    json.dump({"suites": suites, "rankings": rankings, "mcnemar": mcnemar, "efforts": efforts}, sys.stdout)


main()
