"""The vendor's unmodified client, connected to a twin."""

import time
from contextlib import ExitStack

import pytest

from tests.twin.shared import shared_twin


@pytest.fixture
def until():
    def wait(condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the condition was never met"
            time.sleep(0.01)

    return wait


@pytest.fixture
def start(request):
    pytest.importorskip("pybullet")
    pytest.importorskip("reachy2_sdk_api")
    from maxim.twin import Twin

    def started(kinematic=False, **options):
        if kinematic and "scenario" not in options:
            return shared_twin(request, **options)
        return stack.enter_context(Twin(kinematic=kinematic, **options))

    with ExitStack() as stack:
        yield started


@pytest.fixture
def connect(start):
    sdk = pytest.importorskip("reachy2_sdk", exc_type=ImportError)

    class Client(sdk.ReachySDK):
        def __new__(cls, *args, **options):  # the SDK's own takes no ports
            return object.__new__(cls)

    clients = []

    def connected(on=True, **options):
        twin = start(**options)
        ports = dict.fromkeys(("sdk_port", "audio_port", "video_port"), twin.port)
        clients.append(reachy := Client("127.0.0.1", fake_only=True, **ports))
        if on:
            # The SDK's turn_on sleeps for over a second, and has a test of its own.
            parts = [reachy.r_arm, reachy.l_arm, reachy.head]
            for part in [*parts, reachy.r_arm.gripper, reachy.l_arm.gripper]:
                part._stub.TurnOn(part._part_id)
            deadline = time.monotonic() + 20
            while not all(part.is_on() for part in parts) and time.monotonic() < deadline:
                time.sleep(0.01)
        return twin, reachy

    yield connected
    for reachy in clients:
        reachy.disconnect()
