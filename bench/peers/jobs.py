"""The twenty jobs, each with the peers that can do it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import peers
import sklearnex.linear_model
import sklearnex.neighbors
from program import Job, Table, listed, scaled
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import Tables


@dataclass(frozen=True)
class Race:
    name: str
    job: Job
    peers: dict[str, peers.Peer]
    # The candidate that the peer's score is of.
    pick: Callable[[np.ndarray], float] = lambda means: means[0]
    slack: float = 0.02  # relative: peers stop early and break ties their own way


def races(t: Tables) -> Iterator[Race]:
    medium = t.large_binary.sample(len(t.large_binary.y) * 3 // 10)

    solvers = {"scikit-learn": Ridge(1e-8), "oneDAL": sklearnex.linear_model.LinearRegression()}
    yield Race(
        "linear-kfold",
        Job(t.large_numeric, "polynomial:degree=1", "mse"),
        {name: peers.refit(t.large_numeric, "mse", solver) for name, solver in solvers.items()},
    )
    yield Race(
        "polynomial-degrees",
        Job(t.numeric, "polynomial:degree=1,2,3", "mae"),
        {
            name: peers.refit(
                t.numeric,
                "mae",
                *(scaled(PolynomialFeatures(d, include_bias=False), solver) for d in (1, 2, 3)),
            )
            for name, solver in solvers.items()
        },
    )
    penalties = np.logspace(-3, 5, 50)
    job = Job(
        t.large_numeric,
        f"polynomial:degree=1:ridge={listed(penalties)}",
        "mse",
        resample="loo",
        extra=("--no-scale",),
    )
    yield Race(
        "ridge-loo-path", job, {"RidgeCV": peers.ridge_loo(t.large_numeric, penalties)}, np.min
    )

    searchers = {
        "scikit-learn": KNeighborsClassifier,
        "oneDAL": lambda k: sklearnex.neighbors.KNeighborsClassifier(k, algorithm="brute"),
    }
    for name, table in (("knn-kfold", t.binary), ("knn-kfold-long", t.long)):
        yield Race(
            name,
            Job(table, "knn:k=5", "accuracy"),
            {
                peer: peers.refit(table, "accuracy", scaled(make(5)))
                for peer, make in searchers.items()
            },
        )
    job = Job(
        t.multi,
        f"knn:k={listed(range(1, 51))}",
        "accuracy",
        "evaluate",
        extra=("--inner", "kfold:folds=5"),
    )
    yield Race(
        "knn-nested",
        job,
        {peer: peers.knn_nested(t.multi, 50, make) for peer, make in searchers.items()},
    )

    for name, table in (
        ("tree-kfold", t.binary),
        ("tree-kfold-long", t.long),
        ("tree-kfold-large", medium),
    ):
        yield Race(
            name,
            Job(table, "tree", "accuracy"),
            {
                "scikit-learn": peers.refit(table, "accuracy", DecisionTreeClassifier()),
                "rpart": peers.rpart(table),
            },
            slack=0.03,
        )
    yield Race(
        "tree-regression",
        Job(t.numeric, "tree:min_leaf=5", "mae"),
        {"scikit-learn": peers.refit(t.numeric, "mae", DecisionTreeRegressor(min_samples_leaf=5))},
    )
    depths = range(1, 21)
    yield Race(
        "tree-depths",
        Job(t.multi, f"tree:max_depth={listed(depths)}", "accuracy"),
        {
            "scikit-learn": peers.refit(
                t.multi, "accuracy", *(DecisionTreeClassifier(max_depth=d) for d in depths)
            )
        },
    )

    logistic = {
        solver: scaled(LogisticRegression(solver=solver, max_iter=1000))
        for solver in ("lbfgs", "newton-cholesky")
    }
    for name, table in (
        ("logistic-kfold", t.binary),
        ("logistic-kfold-large", t.large_binary),
        ("logistic-multi", t.multi),
    ):
        yield Race(
            name,
            Job(table, "logistic:c=1", "log_loss"),
            {solver: peers.refit(table, "log_loss", model) for solver, model in logistic.items()},
        )
    cs = np.logspace(-3, 2, 20)
    yield Race(
        "logistic-path",
        Job(t.large_binary, f"logistic:c={listed(cs)}", "log_loss"),
        {solver: peers.logistic_path(t.large_binary, cs, solver) for solver in logistic},
        np.min,
    )
    small = t.binary.sample(1000)
    yield Race(
        "logistic-loo",
        Job(small, "logistic:c=1", "accuracy", resample="loo"),
        {
            solver: peers.refit(small, "accuracy", model, cv=LeaveOneOut())
            for solver, model in logistic.items()
        },
    )
    bags = peers.bootstrap_splits(len(t.binary.y), 200)
    yield Race(
        "logistic-bootstrap",
        Job(t.binary, "logistic:c=1", "accuracy", resample="bootstrap:draws=200"),
        {
            solver: peers.refit(t.binary, "accuracy", model, cv=bags)
            for solver, model in logistic.items()
        },
    )

    def liblinear(table: Table, *values: float) -> dict[str, peers.Peer]:
        return {
            "LIBLINEAR": peers.refit(
                table, "accuracy", *(scaled(LinearSVC(C=c, loss="hinge", tol=0.1)) for c in values)
            )
        }

    yield Race("svm-kfold", Job(t.binary, "svm:c=1", "accuracy"), liblinear(t.binary, 1))
    yield Race("svm-kfold-large", Job(medium, "svm:c=1", "accuracy"), liblinear(medium, 1))
    cs = np.logspace(-2, 1, 10)
    yield Race(
        "svm-path", Job(t.binary, f"svm:c={listed(cs)}", "accuracy"), liblinear(t.binary, *cs)
    )
