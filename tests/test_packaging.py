import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

# Runs as a core install would: whatever only an extra provides cannot be imported.
WITHOUT_EXTRAS = """
import importlib.metadata, sys
unwanted = set(sys.argv.pop(1).split(","))
for module, owners in importlib.metadata.packages_distributions().items():
    if {owner.lower() for owner in owners} <= unwanted:
        sys.modules[module] = None
import maxim.cli, maxim.testing
assert maxim.__file__.startswith(sys.path[1]), maxim.__file__
for name in maxim.__all__:
    getattr(maxim, name)
sys.exit(maxim.cli.main())
"""


# As on Windows, these cannot be imported. Whatever an extra provides must stay unloaded.
START_UP = """
import importlib.metadata, sys
for name in "fcntl termios tty pty pwd grp resource syslog readline curses".split():
    sys.modules[name] = None
import maxim.backends, maxim.cli.app, maxim.memory, maxim.reasoning, maxim.testing
import maxim.interop.pytest_plugin
for name in maxim.__all__:
    getattr(maxim, name)
assert maxim.cli.app.dispatch(["run", "arm_damage", "--json"]) == 0
for module, owners in importlib.metadata.packages_distributions().items():
    if {owner.lower() for owner in owners} <= set(sys.argv[1:]):
        assert module not in sys.modules, module
"""


def requirements(*extras):
    lines = (line for extra in extras for line in PROJECT["optional-dependencies"][extra])
    return [each for each in map(Requirement, lines) if each.name != PROJECT["name"]]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def core_install(unpacked, tmp_path):
    extras = ",".join(each.name for each in requirements(*PROJECT["optional-dependencies"]))

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", WITHOUT_EXTRAS, extras, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(unpacked)},
            capture_output=True,
            text=True,
        )

    return run


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("source", "packed"),
    [
        ("bodies", "maxim/_library/bodies"),
        ("sims", "maxim/_library/sims"),
        ("maxim/report/templates", "maxim/report/templates"),
    ],
)
def test_the_wheel_holds_the_data(unpacked, source, packed):
    assert files_under(unpacked / packed) == files_under(ROOT / source) != set()


def test_a_core_install_runs_a_scenario_and_writes_its_report(core_install, tmp_path):
    done = core_install("run", "arm_damage", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "robot_reach_left" in (tmp_path / "out/report.html").read_text()


def test_a_core_install_says_how_to_get_an_extra(core_install):
    done = core_install("run", "panda_damage")
    assert done.returncode == 2, done.stderr
    assert 'pip install ".[bullet]"' in done.stderr


def test_start_up_imports_no_extra_and_nothing_that_only_posix_has():
    optional = set(PROJECT["optional-dependencies"]) - {"dev"}
    extras = [each.name for each in requirements(*optional)]
    done = subprocess.run([sys.executable, "-c", START_UP, *extras], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_requirement_is_pinned_within_its_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    wanted = [*map(Requirement, PROJECT["dependencies"]), *requirements("bullet", "dev")]
    for each in [*wanted, Requirement("numpy<2.3")]:
        assert pins[canonicalize_name(each.name)] in each.specifier


@pytest.mark.parametrize(
    ("switch", "status", "summary"), [("", 0, "2 skipped"), ("1", 1, "1 failed, 1 error")]
)
def test_ci_fails_on_a_skipped_test(tmp_path, switch, status, summary):
    (tmp_path / "conftest.py").write_text((ROOT / "tests/conftest.py").read_text())
    (tmp_path / "test_one.py").write_text("import pytest\ndef test(): pytest.skip('no tool')")
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('not_there')")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env={**os.environ, "MAXIM_FAIL_ON_SKIP": switch, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status
    assert summary in done.stdout
