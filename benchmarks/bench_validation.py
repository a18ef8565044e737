"""Exact leave-one-out: the closed form and the support-vector shortcut, each against a plain refit loop."""

import numpy as np
from harness import seconds, table
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from olfnb.percepts.kernels import Radial
from olfnb.percepts.leave_out import LeastSquaresSVM, refit_and_predict
from olfnb.percepts.svm import svm_leave_one_out


def problem(n, words):
    """An RBF kernel on 10 random dimensions, and noisy ratings that depend on them."""
    rng = np.random.default_rng(n)
    points = rng.normal(size=(n, 10))
    ratings = points @ rng.normal(size=(10, words)) / 10**0.5 + 0.3 * rng.normal(size=(n, words))
    return Radial.of_points(points)(0.75), ratings


def row(method, n, targets, fast, plain, sampled):
    """Time both ways; `plain` covers only the first `sampled` molecules."""
    found = {}
    ours = seconds(lambda: found.update(fast=fast()))
    loop = seconds(lambda: found.update(plain=plain()), repeats=1) * n / sampled
    difference = np.abs(found["fast"][:sampled] - found["plain"]).max()
    return [
        method,
        f"{n:,}",
        targets,
        f"{ours:.3f}",
        f"{loop:.1f}",
        f"{loop / ours:,.1f}×",
        f"{difference:.0e}",
    ]


def closed_form(n, words, sampled):
    kernel, ratings = problem(n, words)
    labels, rows = (ratings > 1.5).astype(float), np.arange(n)

    def plain():
        return np.vstack(
            [refit_and_predict(kernel, labels, 1.0, rows[rows != i], [i]) for i in range(sampled)]
        )

    return row(
        "least-squares SVM",
        n,
        words,
        lambda: LeastSquaresSVM(kernel, labels, 1.0).leave_out(),
        plain,
        sampled,
    )


def shortcut(model, n):
    kernel, ratings = problem(n, 1)
    classifies = isinstance(model, SVC)
    target, method = (ratings[:, 0] > 1.5, "decision_function") if classifies else (ratings[:, 0], "predict")

    def plain():
        return cross_val_predict(model, kernel, target, cv=LeaveOneOut(), method=method)

    return row(type(model).__name__, n, 1, lambda: svm_leave_one_out(model, kernel, target), plain, n)


def main():
    with threadpool_limits(1):
        rows = [closed_form(700, 35, sampled=700), closed_form(2500, 135, sampled=20)]
        rows += [shortcut(SVC(kernel="precomputed"), 700), shortcut(SVR(kernel="precomputed"), 470)]
    table(
        "Leave-one-out",
        ["Model", "Molecules", "Targets", "Ours (s)", "Refit loop (s)", "Speed-up", "Largest difference"],
        rows,
        "One core, precomputed RBF kernels on random points, at the sizes of Flavornet, Arctander and Vosshall. The "
        "least-squares loop solves for all targets at once; at 2,500 molecules its time is scaled up from 20 refits. "
        "The loop for SVC and SVR is scikit-learn's `cross_val_predict`, and differences are its solver's tolerance.",
    )


if __name__ == "__main__":
    main()
