import pytest

from tests.fakes.dwave import LeapService
from tests.fakes.ibm import IBMService


@pytest.fixture
def ibm(monkeypatch):
    return IBMService.start(monkeypatch)


@pytest.fixture
def leap(monkeypatch):
    return LeapService.start(monkeypatch)
