import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_held_out_example_reports_device_time_and_saves_a_figure():
    result = runpy.run_path(EXAMPLES / "held_out.py")["draw_figure"](2, 2, 2, 2, "fake_manila")
    last_round = result.held_out.groupby("method").last()
    assert last_round.rmse.to_dict() == pytest.approx(result.summary.rmse[1:].to_dict())
    assert last_round.device_seconds["qsvt"] > 1 > last_round.device_seconds["annealing"] > 0.03
    assert Path("held_out.png").stat().st_size > 10_000


def test_zero_noise_example_reduces_the_error_with_both_mitigations():
    values = runpy.run_path(EXAMPLES / "zero_noise.py")["values"]
    errors = {name: abs(value - values["least squares"]) for name, value in values.items()}
    assert max(errors["extrapolated"], errors["damping corrected"]) < errors["unmitigated"]
