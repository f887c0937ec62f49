"""The model's settings, system prompt, credential and budget. No provider is contacted."""

import os
from pathlib import Path

from maxim.doctor.check import Check
from maxim.doctor.commands import edit
from maxim.errors import MaximError
from maxim.library import find_file
from maxim.reasoning.budget import HARD_STOP, NORMAL, LedgerError, SpendLedger
from maxim.reasoning.credentials import find_credential
from maxim.reasoning.engine import ReasoningEngineNotConfigured
from maxim.reasoning.metered import read_system_prompt
from maxim.reasoning.settings import ReasoningSettings, load_settings


def configuration(config: str | None) -> "tuple[Check, ModelProbes | None]":
    """And, if the settings load, the probes that need them."""
    try:
        file = None if config is None else find_file(config, "configs", [Path()])
    except MaximError as error:
        return Check("fail", str(error)), None
    editing = edit(file) if file else None
    try:
        settings = load_settings(file)
    except MaximError as error:
        return Check("fail", str(error), editing), None
    model = f"{settings.model_for(NORMAL)} at {settings.base_url}"
    return Check("pass", f"{file or 'the defaults'}: {model}"), ModelProbes(settings, editing)


class ModelProbes:
    def __init__(self, settings: ReasoningSettings, editing: str | None) -> None:
        self._settings = settings
        self._edit = editing  # the command that opens the user's settings

    def system_prompt(self) -> Check:
        settings = self._settings
        try:
            prompt = read_system_prompt(settings)
        except MaximError as error:
            detail = str(error).removeprefix("system_prompt: ")
            return Check("fail", detail, edit(Path(settings.system_prompt)))
        return Check("pass", f"{len(prompt):,} characters in {settings.system_prompt}")

    def credential(self) -> Check:
        settings = self._settings
        names = [name for name in (settings.api_key_env, settings.auth_token_env) if name]
        filled = [name for name in names if os.environ.get(name, "").strip()]
        try:
            find_credential(settings)
        except ReasoningEngineNotConfigured as error:
            # Typed at a hidden prompt, a key stays out of the shell's history.
            asks = (f"read -rs {name} && export {name}" for name in filled or names)
            return Check("fail" if filled else "warn", str(error), next(asks, self._edit))
        except MaximError as error:
            return Check("fail", str(error), self._edit)
        return Check("pass", f"{filled[0]} is set." if filled else "none is needed.")

    def budget(self) -> Check:
        settings = self._settings
        if settings.free:
            return Check("pass", f"rung={NORMAL}: the model is free.")
        try:
            month = SpendLedger(read_only=True).spending(settings)
        except LedgerError as error:
            if getattr(error.__cause__, "sqlite_errorname", "") == "SQLITE_READONLY_ROLLBACK":
                return Check("warn", "a write to the ledger was cut short. The next call mends it.")
            raise
        rung = month.rung
        detail = f"rung={rung}: ${month.spent:,.2f} of ${month.budget:,.2f} spent in {month.month}."
        if rung == NORMAL:
            return Check("pass", detail)
        cure = "To spend more, raise monthly_budget in a settings file."
        if rung == HARD_STOP:
            return Check("fail", f"{detail} No paid call is made. {cure}", self._edit)
        return Check("warn", f"{detail} Calls go to {settings.model_for(rung)}. {cure}", self._edit)
