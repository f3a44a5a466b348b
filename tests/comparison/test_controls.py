from qlinreg import compare
from qlinreg.comparison import named_methods
from tests.problems import load_workload

X, y = load_workload("diabetes-4")


def test_controls_run_the_rounds_of_their_method_in_each_fold():
    names = ["constant-table", "gate", "annealing", "random-sampler"]
    result = compare(X, y, methods=named_methods(names, annealing={"tol": 1e-6}), cv=2)
    assert result.methods[1:] == names
    rounds = result.fits.groupby("method").rounds.agg(list)
    assert rounds["constant-table"] == rounds["gate"] != rounds["annealing"]
    assert rounds["random-sampler"] == rounds["annealing"]
    assert result.summary.error["constant-table"] > 1e6 * result.summary.error["gate"]


def test_control_matches_another_kind_of_method_unless_its_rounds_are_set():
    methods = named_methods(["qsvt", "random-sampler", "greedy-sampler"], qsvt={"rounds": 2})
    methods["greedy-sampler"].set_params(rounds=3)
    assert compare(X, y, methods=methods).summary.rounds[1:].tolist() == [2, 2, 3]
    assert methods["random-sampler"].rounds is None


def test_control_alone_runs_until_it_converges():
    summary = compare(X, y, methods=["greedy-sampler"]).summary
    assert summary.error["greedy-sampler"] < 1e-12


def test_sampler_control_gets_the_call_size_that_the_chip_planned():
    annealing = {"sampler": "pegasus", "tile_count": 3, "rounds": 1}
    models = compare(
        X, y, methods=named_methods(["annealing", "greedy-sampler"], annealing=annealing)
    ).models
    chip, control = (
        (resources.variables, resources.tile_count, resources.reads)
        for resources in (models["annealing"].resources(), models["greedy-sampler"].resources())
    )
    assert chip == control
    assert control[1] == 3
