"""Every probe, in the order shown.

Those that need NumPy or pydantic import them as they run, so that a broken one fails only them.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from maxim.doctor import guards, install
from maxim.doctor.check import Check, skipped, start

if TYPE_CHECKING:
    from maxim.doctor.rig import RigProbes


def examine(
    memory: Path | None = None,
    rig: str | None = None,
    config: str | None = None,
    allow_code: bool = False,
) -> dict[str, Check]:
    """The checks by name. Devices are contacted only if a rig is given."""
    # These wait on other processes, so they run meanwhile. The rest take turns, since imports on
    # several threads can deadlock.
    extras = {f"extra_{name}": start(partial(install.extra, name)) for name in install.EXTRAS}
    python = start(install.python)()
    state = _reasoning(config) | {
        "memory_integrity": start(partial(_memory, memory))(),
        "guards": start(guards.guards)(),
        "hooks": start(guards.hooks)(),
    }
    checks = {"python": python} | {name: wait() for name, wait in extras.items()} | state
    probes = None if rig is None else _rig(rig, allow_code, checks)
    checks["latched_faults"] = start(partial(_faults, probes))()
    return checks


def _reasoning(config: str | None) -> dict[str, Check]:
    dependents = {
        name: partial(skipped, "configuration")
        for name in ("system_prompt", "credential", "budget")
    }

    def configuration() -> Check:
        from maxim.doctor import reasoning

        check, model = reasoning.configuration(config)
        if model:
            dependents.update({name: getattr(model, name) for name in dependents})
        return check

    checks = {"configuration": start(configuration)()}
    return checks | {name: start(probe)() for name, probe in dependents.items()}


def _memory(path: Path | None) -> Check:
    from maxim.doctor.memory import memory_integrity

    return memory_integrity(path)


def _rig(source: str, allow_code: bool, checks: dict[str, Check]) -> "RigProbes | None":
    """Adds to `checks`."""
    made: list[RigProbes] = []

    def loads() -> Check:
        from maxim.doctor.rig import RigProbes

        made.append(RigProbes(source, allow_code, checks))
        return made[0].loads()

    checks["rig"] = start(loads)()
    if checks["rig"].status == "fail":
        return None
    for name, probe, extra_seconds in made[0].probes():
        checks[name] = start(probe, extra_seconds)()
    return made[0]


def _faults(rig: "RigProbes | None") -> Check:
    from maxim.doctor.faults import latched_faults

    return latched_faults(rig.clearing if rig else lambda record: None)
