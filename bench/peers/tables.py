"""The tables of the race: public ones from R's packages, and made-up ones of awkward shapes."""

import io
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from program import Table


@dataclass(frozen=True)
class Tables:
    binary: Table
    multi: Table
    long: Table  # many rows, few columns, classification
    numeric: Table
    large_binary: Table
    large_numeric: Table


def synthetic(rows: int, columns: int, seed: int) -> tuple[Table, Table]:
    """A classification and a regression table on the same correlated columns."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) @ (
        np.eye(columns) + 0.15 * random.normal(size=(columns, columns))
    )
    signal = x @ random.normal(size=columns) * 0.3
    labels = signal + 0.8 * x[:, 0] * x[:, 1] + random.logistic(size=rows) > 0
    return Table(x, labels.astype(int)), Table(x, signal + random.normal(size=rows))


def from_r(package: str, name: str, target: str) -> Table:
    """The target and the numeric columns."""
    script = f"data({name}, package='{package}'); write.csv({name}, row.names=FALSE)"
    frame = pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", script])))
    y = frame.pop(target)
    values = y.to_numpy(float) if y.dtype.kind in "if" else pd.factorize(y, sort=True)[0]
    return Table(np.ascontiguousarray(frame.select_dtypes("number").to_numpy(float)), values)


def public() -> Tables:
    return Tables(
        from_r("kernlab", "spam", "type"),
        from_r("mlbench", "Satellite", "classes"),
        from_r("mlbench", "LetterRecognition", "lettr"),
        from_r("ggplot2", "diamonds", "price"),
        *synthetic(100_000, 50, seed=1),
    )


def with_targets(x: np.ndarray, classes: int, positive_share: float = 0.5) -> Tables:
    """Noisy linear targets of each kind, on the same columns."""
    random = np.random.default_rng(5)
    standard = (x - x.mean(0)) / (x.std(0) + 1e-12)
    signal = standard @ random.normal(size=(x.shape[1], classes)) * 2 / np.sqrt(x.shape[1])
    noisy = signal + random.gumbel(size=signal.shape)
    binary = Table(x, (noisy[:, 0] > np.quantile(noisy[:, 0], 1 - positive_share)).astype(int))
    numeric = Table(x, noisy[:, 0])
    multi = Table(x, noisy.argmax(1))
    # Degree 3 of hundreds of columns is beyond every library.
    return Tables(binary, multi, multi, Table(x[:, :9], numeric.y), binary, numeric)


def normal(rows: int, columns: int) -> np.ndarray:
    return np.random.default_rng(4).normal(size=(rows, columns))


def awkward(rows: int) -> np.ndarray:
    """Heavy tails, 0/1 columns, a constant and small counts. Half of the rows are duplicates."""
    random = np.random.default_rng(4)
    x = np.column_stack(
        [
            random.standard_t(1.5, size=(rows, 8)),
            random.random((rows, 12)) < np.linspace(0.005, 0.5, 12),
            np.ones(rows),
            random.integers(5, size=(rows, 3)),
        ]
    )
    x[rows // 2 :] = x[random.integers(rows // 8, size=rows - rows // 2)]
    return x


SHAPES: dict[str, Callable[[], Tables]] = {
    "public": public,
    "narrow": lambda: with_targets(normal(20_000, 9), classes=26),
    "broad": lambda: with_targets(normal(3_000, 500), classes=5),
    "wide": lambda: with_targets(normal(200, 2_000), classes=5),
    "awkward": lambda: with_targets(awkward(10_000), classes=5, positive_share=0.01),
}
