from functools import partial

import pytest

from maxim.backends.reachy.sdk import load_sdk
from maxim.errors import MaximError


@pytest.fixture
def sdk():
    pytest.importorskip("pybullet")
    try:
        load_sdk()
    except MaximError as error:
        pytest.skip(str(error))


@pytest.fixture
def make_twin(sdk):
    """With the vendor's quirks, unless a test needs a robot whose audit or thermometers work."""
    from maxim.twin import Twin

    return partial(Twin, vendor=True)


@pytest.fixture
def plain_twin(make_twin):
    with make_twin(kinematic=True, vendor=False) as twin:
        yield twin


@pytest.fixture
def twin(make_twin):
    with make_twin(kinematic=True) as twin:
        yield twin
