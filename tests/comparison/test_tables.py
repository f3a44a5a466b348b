import io

from rich.console import Console


def test_tables_do_not_wrap_numbers_on_a_narrow_terminal(comparison):
    console = Console(width=40, record=True, file=io.StringIO())
    console.print(comparison)
    words = set(console.export_text().split())
    assert {f"{weight:.6g}" for weight in comparison.weights.to_numpy().ravel()} < words
    assert set(comparison.methods) < words
