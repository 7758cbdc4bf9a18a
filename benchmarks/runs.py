"""Certified runs of Example 1 from (6, 8), beside unproved solvers and plain ball arithmetic."""

from functools import partial

import pgproof
from benchmarks.rows import Row

X, R = ((0, -2), (-1, 0), (0, 1), (2, 0)), (9, 8, 7, 6)
state = partial(pgproof.state, "example1", start=[6, 8])


def bind_claim(decide, **options):
    def workload():
        result = decide(**options)
        assert result.verdict == "proved", result
        return result

    return workload


CENTERED_ROWS = [
    [(x - X[i][0], y - X[i][1], r - R[i]) for (x, y), r in zip(X, R) if r != R[i]] for i in range(4)
]


def compute_gradient_and_gap(u, v, exp, argmax=1):
    """Centered on the most probable action, so that balls keep their digits."""
    rows = CENTERED_ROWS[argmax]
    odds = [exp(u * x + v * y) for x, y, _ in rows]
    scale = 1 / (1 + odds[0] + odds[1] + odds[2])
    mean = scale * (odds[0] * rows[0][2] + odds[1] * rows[1][2] + odds[2] * rows[2][2])
    du = dv = 0
    for action_odds, (x, y, r) in zip(odds, rows):
        weight = action_odds * (r - mean)
        du, dv = du + weight * x, dv + weight * y
    return du * scale, dv * scale, R[0] - R[argmax] - mean


def build_compiled_loop():
    import numba
    import numpy as np

    features, rewards = np.array(X, dtype=float), np.array(R, dtype=float)

    @numba.njit
    def take_steps(count):
        u, v, odds = 6.0, 8.0, np.empty(4)
        for _ in range(count):
            total = mean = 0.0
            for a in range(4):
                odds[a] = np.exp(features[a, 0] * u + features[a, 1] * v)
                total += odds[a]
                mean += odds[a] * rewards[a]
            mean /= total
            for a in range(4):
                weight = 0.2 * odds[a] / total * (rewards[a] - mean)
                u += weight * features[a, 0]
                v += weight * features[a, 1]
        return u, v

    assert abs(take_steps(10**4)[0] - 0.702898618017449) < 1e-9
    return lambda: take_steps(10**8)


def step_in_balls():
    from flint import arb, ctx

    with ctx.workprec(256):
        u, v, step, threshold = arb(6), arb(8), arb(1) / 5, arb(1) / 10**4
        for n in range(10**6):
            a, b = float(u), float(v)
            logits = [a * x + b * y for x, y in X]
            du, dv, gap = compute_gradient_and_gap(u, v, arb.exp, logits.index(max(logits)))
            if gap < threshold:
                assert n == 316_889
                return
            u, v = u + step * du, v + step * dv
    raise AssertionError("the gap's enclosure never fell below the threshold")


def run_odefun():
    import mpmath

    with mpmath.workdps(30):
        u, _ = mpmath.odefun(lambda _, theta: compute_gradient_and_gap(*theta, mpmath.exp)[:2], 0, [6, 8])(
            100
        )
        assert abs(u - mpmath.mpf("1.978498074024527513006553621614")) < 1e-27


def build_heyoka_flow():
    import heyoka
    import numpy as np

    real = partial(heyoka.real, prec=128)
    u, v = heyoka.make_vars("u", "v")
    system = list(zip((u, v), compute_gradient_and_gap(u, v, heyoka.exp)))
    solver = heyoka.taylor_adaptive(system, np.array([real(6), real(8)]), fp_type=heyoka.real)

    def workload():
        solver.time, solver.state[:] = real(0), [real(6), real(8)]
        solver.propagate_until(real(10**5))
        assert abs(solver.state[0] - real("-6.365800427120303086353037692853585")) < real("1e-25")

    return workload


def prepare_check():
    certificate = prove_long_run().certificate
    return lambda: pgproof.check(certificate), build_compiled_loop()


prove_long_run = bind_claim(state, step="1/5", steps=10**12)
LOOP_PEER = "a compiled float64 loop, 10^8 unproved steps"

ROWS = (
    Row("Example 1, 10^12 steps, 12 digits", lambda: (prove_long_run, build_compiled_loop()), LOOP_PEER, 2),
    Row("Example 1, 10^12 steps, the check alone", prepare_check, LOOP_PEER, 10),
    Row(
        "Example 1, 10^30 steps, 12 digits",
        lambda: (bind_claim(state, step="1/5", steps=10**30), prove_long_run),
        "our own 10^12 steps",
        1 / 4,
    ),
    Row(
        "Example 1, first step with gap < 10^-4",
        lambda: (
            bind_claim(pgproof.reaches, problem="example1", gap="1e-4", start=[6, 8], step="1/5"),
            step_in_balls,
        ),
        "ball stepping at 256 bits",
        2,
    ),
    Row(
        "flow to t = 100, 30 digits",
        lambda: (bind_claim(state, time=100, digits=30), run_odefun),
        "mpmath.odefun",
        20,
    ),
    Row(
        "flow to t = 10^5, 25 digits",
        lambda: (bind_claim(state, time=10**5, digits=25), build_heyoka_flow()),
        "heyoka at 128 bits, unproved",
        1 / 40,
    ),
)
