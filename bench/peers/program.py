"""Tables with fixed folds, and the call of the foldwise program on them."""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

SCRATCH = tempfile.TemporaryDirectory()
BY_FOLD_COLUMN = "column:name=fold"


class Failure(Exception):
    """The program failed, or its answer is wrong."""


@dataclass(frozen=True, eq=False)
class Table:
    x: np.ndarray
    y: np.ndarray  # integers: classification; floats: regression

    @property
    def task(self) -> str:
        return "classification" if self.y.dtype.kind == "i" else "regression"

    @cached_property
    def fold(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(len(self.y)) % 10

    @property
    def cv(self) -> PredefinedSplit:
        return PredefinedSplit(self.fold)

    def sample(self, rows: int) -> "Table":
        keep = np.random.default_rng(1).permutation(len(self.y))[:rows]
        return Table(self.x[keep], self.y[keep])

    @cached_property
    def path(self) -> str:
        frame = pd.DataFrame(self.x).add_prefix("x").assign(y=self.y, fold=self.fold)
        with tempfile.NamedTemporaryFile(
            "w", suffix=".csv", dir=SCRATCH.name, delete=False
        ) as file:
            frame.to_csv(file, index=False)
        return file.name


def scaled(*steps: object) -> Pipeline:
    return make_pipeline(StandardScaler(), *steps)


def listed(values: object) -> str:
    return ",".join(map(repr, np.asarray(values).tolist()))


@dataclass(frozen=True)
class Job:
    """One call of the program."""

    table: Table
    model: str
    metric: str
    command: str = "tune"  # "tune" scores each listed value; "evaluate" nests the choice
    resample: str = BY_FOLD_COLUMN
    extra: tuple[str, ...] = ()

    def run(self, program: str, threads: int = 1) -> dict:
        """The program's JSON, with the wall time of the process added as "wall"."""
        args = [program, self.command, self.table.path, "--target", "y", "--task", self.table.task]
        args += ["--model", self.model, "--metric", self.metric, "--resample", self.resample]
        args += ["--threads", str(threads), "--json", *self.extra]
        if self.resample != BY_FOLD_COLUMN:
            args += ["--ignore", "fold"]
        start = time.perf_counter()
        try:
            done = subprocess.run(args, capture_output=True, text=True, timeout=300, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(str(error)[:160]) from error
        wall = time.perf_counter() - start
        if done.returncode != 0:
            raise Failure(f"exit {done.returncode}: {done.stderr.strip()[-160:]}")
        return json.loads(done.stdout) | {"wall": wall}

    def field(self, answer: dict, name: str) -> np.ndarray:
        """One field of the metric's summary, a row per candidate."""
        return np.array(
            [result["metrics"][self.metric][name] for result in answer["results"]], float
        )
