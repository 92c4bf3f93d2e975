import subprocess
import sys

import optuna
import pytest

import search_spaces
from automl_ens.learners import learner


@pytest.mark.parametrize("classification", [True, False])
@pytest.mark.parametrize("family", search_spaces.FAMILIES)
def test_a_space_serves_plain_optuna_and_names_real_parameters(family, classification):
    space = search_spaces.space(family, classification)
    params = optuna.create_study().ask(space).params
    assert search_spaces.library_params(params).keys() <= set(learner(family).parameters(classification))
    defaults = search_spaces.defaults(family, classification)
    starts = [entry["params"] for entry in search_spaces.portfolio() if entry["family"] == family]
    for start in [{}, *starts, learner(family).SHORTCUTS]:
        point = {name: start.get(name, default) for name, default in defaults.items()}
        optuna.create_trial(
            params=point, distributions=space, value=0
        )  # it refuses a point outside the space


def test_the_spaces_need_only_optuna():
    code = "import sys, search_spaces as s; [s.space(f, True) for f in s.FAMILIES]; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"automl_ens", "sklearn", "lightgbm", "xgboost"} & set(modules.split())
