import pytest

from tests.backends.boards.modbus.bench import Slave
from tests.backends.boards.modbus.field_devices import Gateway, Meter

WORDS = {0: 111, 1: 0, 2: 0, 10: 222, 11: 0, 12: 0}


@pytest.fixture(autouse=True)
def _quick_to_try_again(monkeypatch):
    """The tests' timeouts are a sixth of the default, so these waits are short too."""
    monkeypatch.setattr("maxim.backends.boards.modbus.poller._FIRST_BACK_OFF", 0.01)
    monkeypatch.setattr("maxim.backends.boards.modbus.bus._REOPEN_SECONDS", 0.02)


@pytest.fixture
def rtu(tmp_path):
    yield (slave := Slave(WORDS, tmp_path / "tty"))
    slave.unplug()


@pytest.fixture
def tcp():
    yield (slave := Slave(WORDS))
    slave.unplug()


@pytest.fixture
def meter(tmp_path):
    """Makes a `Meter` on a link: rtu, tcp, socket (RTU over TCP) or gateway."""
    made = []

    def make(link, words=WORDS, **quirks):
        if link == "gateway":
            made.append(Gateway(words, **quirks))
        else:
            path = tmp_path / f"tty{len(made)}" if link == "rtu" else None
            made.append(Meter(words, path, speaks_rtu=link == "socket", **quirks))
        return made[-1]

    yield make
    for each in made:
        each.unplug()


@pytest.fixture(params=["rtu", "tcp"])
def slave(request):
    return request.getfixturevalue(request.param)
