import pytest

from maxim import MaximError
from maxim.files.version import check_version, refuse_newer


@pytest.mark.parametrize(("found", "readable"), [(1, 1), (1, range(1, 3)), (2, range(1, 3))])
def test_a_readable_version_is_returned(found, readable):
    assert check_version(found, readable) == found


@pytest.mark.parametrize(
    ("found", "readable", "message"),
    [
        (2, 1, "f:1: format version 2, and this Maxim reads version 1. .*Upgrade Maxim"),
        (3, range(1, 3), "version 3, and this Maxim reads versions 1 to 2. .*Upgrade Maxim"),
        (1, range(2, 4), "version 1, .*versions 2 to 3. Correct the number"),
        ("1", 1, "version '1', .*Correct the number"),
        (None, 1, "version None, .*Correct the number"),
    ],
)
def test_any_other_is_refused_with_its_cure(found, readable, message):
    with pytest.raises(MaximError, match=message):
        check_version(found, readable, "f:1")


def test_refuse_newer_lets_an_older_version_pass():
    refuse_newer(0, 1)
    with pytest.raises(MaximError, match=r"newer Maxim.* Or delete it\.$"):
        refuse_newer(2, 1, "f", "Or delete it.")
