"""Progress bars, which are shown on standard error if it is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import perf_counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# A bar appears only once its task has run for this long.
_DISPLAY_DELAY_SECONDS = 1.0


@contextmanager
def track_progress(title: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """Yield a callback that advances a bar by one step and sets its status text. Bars may nest."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda status: None
        return
    display = _get_shared_display()
    task = display.add_task(title, total=total, status="")
    start_time = perf_counter()

    def advance_bar(status: str) -> None:
        display.update(task, advance=1, status=status)
        if perf_counter() - start_time > _DISPLAY_DELAY_SECONDS:
            display.start()

    try:
        yield advance_bar
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.live.stop()


@cache
def _get_shared_display() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
