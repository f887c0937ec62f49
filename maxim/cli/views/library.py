"""The tables of `maxim list`."""

from typing import Any

from rich.table import Table

from maxim.cli.views.style import Terminal, prose, table, text


def show_library(contents: dict[str, list[dict[str, Any]]]) -> None:
    bodies, boards, configs = (
        _described(noun, contents[key])
        for noun, key in (("body", "bodies"), ("board script", "boards"), ("config", "configs"))
    )
    scenarios, experiments = (
        table(kind, "backend", "description") for kind in ("scenario", "experiment")
    )
    for each in contents["scenarios"]:
        (experiments if each["experiment"] else scenarios).add_row(
            text(each["name"], "bold"), text(each["backend"]), prose(each["description"])
        )
    rigs = table("rig", "devices", "description")
    for rig in contents["rigs"]:
        devices = text(", ".join(rig["devices"]))
        rigs.add_row(text(rig["name"], "bold"), devices, prose(rig["description"]))
    profiles = table("Modbus profile", "channels", "description")
    for each in contents["profiles"]:
        channels = prose(", ".join(each["channels"]))
        profiles.add_row(text(each["name"], "bold"), channels, prose(each["description"]))
    hint = (
        "Next: maxim tools BODY, maxim run SCENARIO, maxim experiment EXPERIMENT, maxim sense RIG"
    )
    for shown in (bodies, scenarios, experiments, rigs, profiles, boards, configs):
        Terminal().print(shown, "", sep="\n")
    Terminal().print(text(hint, "dim"))


def _described(noun: str, items: list[dict[str, Any]]) -> Table:
    shown = table(noun, "description")
    for item in items:
        shown.add_row(text(item["name"], "bold"), prose(item["description"]))
    return shown
