import dimod
import numpy as np
import pytest

from qlinreg import AnnealingRegressor, TooLargeError
from tests.problems import create_regression_data


def test_adapter_rejects_too_many_variables_for_exact_solver():
    with pytest.raises(TooLargeError, match="40 variables"):
        AnnealingRegressor(sampler=dimod.ExactSolver()).fit(*create_regression_data(0, 50, 20))


def test_adapter_names_unknown_sample_kwarg():
    with pytest.raises(ValueError, match="num_sweep'"):
        AnnealingRegressor(sample_kwargs={"num_sweep": 5}).fit(np.eye(2), [1, 2])


def test_adapter_accepts_sampler_with_unresolvable_annotations():
    class AnnotatedSampler(dimod.ExactSolver):
        def sample(self, bqm: ImportedOnlyForTypeChecking, **options):  # noqa: F821
            return super().sample(bqm)

    model = AnnealingRegressor(sampler=AnnotatedSampler(), tol=1e-6).fit([[0], [1]], [1, 3])
    assert model.coef_ == pytest.approx([2], rel=1e-5)
