"""The workspace's settings, for a run. A hook must keep quiet, but a run has an operator."""

import logging

from maxim.guards.constants import SETTINGS_FILE
from maxim.guards.settings import Settings, load_settings, settings_problems
from maxim.home import guard_folder

log = logging.getLogger(__name__)


def workspace_settings() -> Settings:
    for problem in settings_problems(guard_folder() / SETTINGS_FILE):
        log.warning("%s The guards use the default.", problem)
    return load_settings()
