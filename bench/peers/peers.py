"""The fastest ways known to do each job with other libraries. Each returns a mean score."""

import subprocess
import time
from collections.abc import Callable

import daal4py
import numpy as np
from program import Table, scaled
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler

daal4py.daalinit(1)

Peer = Callable[[], tuple[float, float]]  # returns (seconds, score)
SCORING = {
    "accuracy": "accuracy",
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "log_loss": "neg_log_loss",
}


def timed(work: Callable[[], float]) -> Peer:
    def peer() -> tuple[float, float]:
        start = time.perf_counter()
        score = work()
        return time.perf_counter() - start, abs(score)

    return peer


def refit(table: Table, metric: str, *models: BaseEstimator, cv: object = None) -> Peer:
    """Cross-validates each model; the score is the first one's."""

    def score(model: BaseEstimator) -> float:
        folds = cv or table.cv
        scoring = SCORING[metric]
        return cross_val_score(
            model, table.x, table.y, cv=folds, scoring=scoring, error_score="raise"
        ).mean()

    def work() -> float:
        scores = [score(model) for model in models]
        return scores[0]

    return timed(work)


def bootstrap_splits(rows: int, draws: int) -> list[tuple[np.ndarray, np.ndarray]]:
    bags = np.random.default_rng(0).integers(rows, size=(draws, rows))
    return [(bag, np.setdiff1d(np.arange(rows), bag)) for bag in bags]


def ridge_loo(table: Table, penalties: np.ndarray) -> Peer:
    """Closed-form leave-one-out; the score is the best penalty's."""
    return timed(lambda: RidgeCV(alphas=penalties).fit(table.x, table.y).best_score_)


def logistic_path(table: Table, cs: np.ndarray, solver: str) -> Peer:
    """Warm starts along C, and scaling done once; the score is the best C's."""

    def work() -> float:
        search = LogisticRegressionCV(
            Cs=cs,
            cv=table.cv,
            solver=solver,
            max_iter=1000,
            refit=False,
            scoring="neg_log_loss",
            use_legacy_attributes=True,
        )
        search.fit(StandardScaler().fit_transform(table.x), table.y)
        return next(iter(search.scores_.values())).mean(0).max()

    return timed(work)


def knn_nested(table: Table, largest_k: int, make: Callable[[int], BaseEstimator]) -> Peer:
    """One neighbour query per inner fold serves every k: far faster than a grid search."""

    def accuracy_by_k(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        pipeline = scaled(make(largest_k)).fit(table.x[train], table.y[train])
        near = pipeline[-1].kneighbors(pipeline[0].transform(table.x[test]), return_distance=False)
        votes = np.eye(table.y.max() + 1, dtype=np.int8)[table.y[train][near]].cumsum(
            1, dtype=np.int8
        )
        return (votes.argmax(2) == table.y[test, None]).mean(0)

    def outer_score(train: np.ndarray, test: np.ndarray) -> float:
        inner = [
            accuracy_by_k(train[a], train[b])
            for a, b in KFold(5, shuffle=True, random_state=0).split(train)
        ]
        return accuracy_by_k(train, test)[np.mean(inner, 0).argmax()]

    return timed(
        lambda: float(np.mean([outer_score(train, test) for train, test in table.cv.split()]))
    )


def rpart(table: Table) -> Peer:
    """A full classification tree. rpart also fits all rows, so 10/11 of its time is counted."""
    script = """d <- read.csv(commandArgs(TRUE)); fold <- d$fold + 1; d$fold <- NULL; d$y <- factor(d$y)
      t <- system.time(m <- rpart::rpart(y ~ ., d, cp = 0, minsplit = 2, minbucket = 1,
                                         maxcompete = 0, maxsurrogate = 0, xval = fold))
      cat(t[[3]] * 10 / 11, 1 - tail(m$cptable[, "xerror"], 1) * m$frame$dev[1] / nrow(d))"""

    def peer() -> tuple[float, float]:
        seconds, score = subprocess.check_output(
            ["Rscript", "-e", script, table.path], text=True
        ).split()
        return float(seconds), float(score)

    return peer
