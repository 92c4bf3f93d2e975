"""``python -m automl_ens`` is the ``automl-ens`` command."""

from automl_ens.cli import main

if __name__ == "__main__":
    main(prog_name="automl-ens")
