import pytest

from qlinreg.cli.options import CircuitOptions, RunOptions


@pytest.mark.parametrize(
    ("devices", "expected"),
    [
        ({"backend": "fake_manila"}, {"gate", "qsvt"}),
        ({"sampler": "pegasus"}, {"annealing", "best-subset"}),
        (
            {"backend": "fake_manila", "sampler": "pegasus"},
            {"gate", "qsvt", "annealing", "best-subset"},
        ),
    ],
)
def test_device_options_apply_to_the_methods_that_have_a_device(devices, expected):
    options = RunOptions(tile_count=2, max_device_seconds=5, **devices)
    parameters = options.to_method_parameters(CircuitOptions(), ["gate", "annealing"])
    for name in ("tile_count", "max_device_seconds"):
        assert {method for method in parameters if name in parameters[method]} == expected
