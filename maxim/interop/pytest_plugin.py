"""Scenario files as pytest tests, from the folders that the user names.

This module loads in every pytest session of the environment, so it imports nothing heavy.
"""

from pathlib import Path

import pytest

_SUFFIXES = (".yaml", ".yml", ".json")
_FOLDERS = pytest.StashKey[list[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    folders = "Run the Maxim scenarios and experiments in this folder as tests."
    code = "Let those files import the Python code that they name."
    group = parser.getgroup("maxim")
    group.addoption("--maxim-scenarios", action="append", default=[], metavar="DIR", help=folders)
    group.addoption("--maxim-allow-code", action="store_true", help=code)
    parser.addini("maxim_scenarios", folders, type="paths")
    parser.addini("maxim_allow_code", code, type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    here = config.invocation_params.dir
    given = [(here / name).resolve() for name in config.getoption("maxim_scenarios")]
    configured = [path.resolve() for path in config.getini("maxim_scenarios")]
    folders = given + configured
    config.stash[_FOLDERS] = folders
    if not folders or config.getoption("help"):
        return
    config.addinivalue_line("markers", "maxim: a Maxim scenario, or a verdict of an experiment")
    for folder in folders:
        if not folder.is_dir():
            source = "--maxim-scenarios" if folder in given else "maxim_scenarios"
            raise pytest.UsageError(f"{source}: {folder} is not a folder.")
    # As with `testpaths`, paths on the command line take the place of the configured folders.
    has_paths = config.args_source == config.ArgsSource.ARGS
    for folder in given if has_paths else folders:
        if not any(folder.is_relative_to((here / path).resolve()) for path in config.args):
            config.args.append(str(folder))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    folders = parent.config.stash.get(_FOLDERS, [])
    if not folders or file_path.suffix.lower() not in _SUFFIXES:
        return None
    if not any(map(file_path.parent.resolve().is_relative_to, folders)):
        return None
    from maxim.interop.pytest_items import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)
