"""Targets for the `competition` fixture, as functions of its table."""

import numpy as np
import pandas as pd


def labelled(*labels):
    """These classes, in the order of x."""
    return lambda table: np.array(labels)[pd.cut(table.x, len(labels), labels=False)]


def amount(table):
    return 100 + 10 * table.x
