"""The vectorised engine against the rules worked in exact fractions, on random bodies."""

import random
from bisect import bisect_right
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import maxim
from maxim.body.bands import Thresholds
from maxim.body.compiler import load_model
from maxim.body.state import BodyState

EDGES = [Fraction("0.3"), Fraction("0.45"), Fraction("0.6")]
WORLDS = 24
# Each curve, with the readings that step its health by 0.05 and so often land on an edge.
CURVES = [
    ({}, [Fraction(n, 20) for n in range(21)]),
    ({"healthy": 55, "failed": 75}, [Fraction(n) for n in range(52, 78)]),
    ({"healthy": 12.1, "failed": 10.1}, [Fraction(n, 10) for n in range(99, 124)]),
    ({"healthy": [2, 3], "failed": [0, 7]}, [Fraction(n, 5) for n in range(-2, 38)]),
]


def exact(number):
    return Fraction(str(number))


def random_body(rng, aggregates=("weighted_mean", "weighted_mean", "min", "max")):
    parts, readings = {}, {}
    names = [f"p{i}" for i in range(rng.randint(1, 9))]
    for name in names:
        sensors = {}
        for v in range(rng.choice([0, 1, 2, 2, 2, 3, 7])):
            curve, readings[f"{name}.v{v}"] = rng.choice(CURVES)
            sensors[f"v{v}"] = {
                **curve,
                "weight": rng.choice([0, 0.1, 0.3, 1, 1, 2]),
                "critical": rng.random() < 0.2,
                "stale_health": rng.choice([0, 0, 0.5, 1]),
            }
        parts[name] = {
            "sensors": sensors,
            "integrity": rng.choice(aggregates),
            "affordances": {
                name: {"uses": rng.sample(names, rng.randint(0, min(2, len(names))))},
                f"relax_{name}": {"recovery": True},
            },
        }
    return {"entity": {"name": "r", "modulators": parts}}, readings


def exact_health(vital, value):
    ends = (np.atleast_1d(vital.get(key, end)) for key, end in (("healthy", 1), ("failed", 0)))
    rises = [(value - exact(f)) / (exact(h) - exact(f)) for h, f in zip(*ends, strict=True)]
    return max(0, min(1, *rises))


def exact_integrity(name, part, values):
    vitals = [(v, exact_health(v, values[f"{name}.{key}"])) for key, v in part["sensors"].items()]
    if part["integrity"] == "weighted_mean":
        total = sum(exact(vital["weight"]) for vital, _ in vitals)
        result = sum(exact(v["weight"]) * health for v, health in vitals) / total if total else 1
    else:
        result = {"min": min, "max": max}[part["integrity"]]((h for _, h in vitals), default=1)
    return min([result, *(health for vital, health in vitals if vital["critical"])])


def test_arrays_equal_exact_fractions():
    rng, rounded_below_an_edge = random.Random(0), 0
    for _ in range(40):
        spec, readings = random_body(rng)
        parts, model = spec["entity"]["modulators"], load_model(spec)
        state = BodyState(model, WORLDS)
        worlds = [{path: rng.choice(c) for path, c in readings.items()} for _ in range(WORLDS)]
        for path in readings:
            state.set(model.signal(path), np.array([float(world[path]) for world in worlds]))
        found = state.assess()
        for world, values in enumerate(worlds):
            wanted = {name: exact_integrity(name, part, values) for name, part in parts.items()}
            for name, part in parts.items():
                integrity = found.integrity[model.part(name).index, world]
                assert abs(integrity - wanted[name]) < 1e-12
                rounded_below_an_edge += wanted[name] in EDGES and integrity < float(wanted[name])
                weakest = min(wanted[used] for used in [name, *part["affordances"][name]["uses"]])
                status = found.status[model.affordance(f"r_{name}").index, world]
                assert status == bisect_right(EDGES, weakest)
    assert rounded_below_an_edge > 10


@pytest.mark.parametrize("seed", range(4))
def test_losing_a_reading_never_raises_integrity(seed):
    rng = random.Random(seed)
    for _ in range(15):
        contrary = lambda healths: 1 - min(healths.values())  # noqa: E731
        spec, readings = random_body(rng, ("weighted_mean", "min", "max", contrary))
        body = maxim.load_body(spec)
        for path, choices in readings.items():
            body.set(path, float(rng.choice(choices)))
        for path in rng.sample(list(readings), len(readings)):
            before = [part.compute_integrity() for part in body.modulators.values()]
            body.set(path, rng.choice([None, np.inf, -np.inf]))
            after = [part.compute_integrity() for part in body.modulators.values()]
            assert all(0 <= new <= old for new, old in zip(after, before, strict=True))


@pytest.mark.parametrize("margin", [0, 0.05])
def test_every_ordinary_tool_is_in_exactly_one_set_and_the_offer_agrees(margin):
    rng = random.Random(1)
    for _ in range(20):
        spec, readings = random_body(rng)
        body, registry = maxim.load_body(spec, thresholds={"margin": margin}), maxim.ToolRegistry()
        maxim.generate_tools_for_entity(body.root, registry)
        ordinary = [f"r_{name}" for name in body.modulators]
        for path in rng.choices(list(readings), k=12) if readings else ():
            body.set(path, rng.choice([None, *map(float, readings[path])]))
            plain = [t.name for t in registry.offer(body) if t.name in ordinary and not t.feels]
            sets = [*body.get_disabled_affordances(), *body.get_degraded_affordances(), *plain]
            assert sorted(sets) == ordinary


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.integers(0, 100), min_size=3, max_size=3).map(sorted))
def test_the_bands_partition_zero_to_one_for_any_thresholds(edges):
    disable, weaken, degrade = (edge / 100 for edge in edges)
    thresholds = Thresholds(disable=disable, weaken=weaken, degrade=degrade)
    bands = thresholds.bands(np.linspace(0, 1, 1001))
    assert bands.tolist() == [bisect_right(edges, Fraction(n, 10)) for n in range(1001)]
