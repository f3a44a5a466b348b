import sys

import numpy as np
import pytest

from qlinreg import AnnealingRegressor, MissingExtraError


def test_resolve_sampler_rejects_unknown_name():
    with pytest.raises(ValueError, match="Unknown sampler"):
        AnnealingRegressor(sampler="qpu").fit(np.eye(2), [1, 2])


@pytest.mark.parametrize("sampler", ["dwave", "pegasus"])
def test_resolve_sampler_names_missing_extra(sampler, monkeypatch):
    monkeypatch.setitem(sys.modules, "dwave.system", None)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[dwave\]'"):
        AnnealingRegressor(sampler=sampler).fit(np.eye(2), [1, 2])
