"""The ``automl-ens`` command."""

from automl_ens.cli.commands import main

__all__ = ["main"]
