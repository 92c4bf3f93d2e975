"""An estimator that misbehaves on request. Workers import this module, so it imports little."""

import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Unruly(RegressorMixin, BaseEstimator):
    """Each fit adds a line with its process id to the file `log`/`mode`."""

    def __init__(self, log=None, mode="behave"):
        self.log, self.mode = log, mode

    def fit(self, X, y):
        is_first = not fits(self.log, self.mode)
        with Path(self.log, self.mode).open("a") as file:
            print(os.getpid(), file=file)
        if self.mode == "raise":
            raise ArithmeticError("no good")
        if self.mode == "exit":
            sys.exit(3)
        while self.mode == "segfault beside a hang" and not fits(self.log, "hang"):
            time.sleep(0.02)
        if self.mode.startswith("segfault"):
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.mode == "die once" and is_first:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.mode == "die once while answering" and is_first:
            Connection._send = _send_half_and_die
        while self.mode == "hang" and not Path(self.log, "go").exists():
            time.sleep(0.02)
        self.mean_ = np.nan if self.mode == "nan" else y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def _send_half_and_die(connection, message):
    os.write(connection.fileno(), bytes(message)[: len(message) // 2])
    os.kill(os.getpid(), signal.SIGKILL)


def fits(log, mode):
    """The process id of each fit so far."""
    file = Path(log, mode)
    return list(map(int, file.read_text().split())) if file.exists() else []
