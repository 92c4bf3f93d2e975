from dataclasses import replace

from automl_ens import AutoEnsemble
from automl_ens.fitting import retraining
from automl_ens.workers.batch import run_all
from tests.tables import mixed_table


def test_a_member_whose_retraining_is_cut_short_keeps_its_fold_models(monkeypatch):
    X, y = mixed_table("regression")
    model = AutoEnsemble(families=["lightgbm"], max_trials=1, verbose=0).fit(X, y)

    def out_of_time(workers, jobs, seconds):
        return {job.trial: workers._workbench.run(replace(job, seconds=0)) for job in jobs}

    for runner, is_retrained in ((run_all, True), (out_of_time, False)):
        monkeypatch.setattr(retraining, "run_all", runner)
        (member,) = model.refit(X, y)._result.model.members
        assert member.saw_all_rows == is_retrained
