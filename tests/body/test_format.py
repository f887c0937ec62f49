import pytest

import maxim
from maxim.body.compiler import load_model

BODY = """\
entity:
  name: robot
  sensors:
    stamina: {range: [0, 1]}
  modulators:
    arm:
      integrity: min
      sensors:
        structure: {range: [0, 1], initial: 1}
        heat: {healthy: 55, failed: 75}
      damage_affinities: {blunt: {structure: 1}}
      affordances:
        reach:
          description: Reach
          params: {height: {type: float, max: 2}}
          requires: {stamina: 0.1}
          uses: [arm]
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="body.yaml"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("modulators", "modulaters", 5, 'unknown key "modulaters". Did you mean "modulators"'),
        ("initial: 1", "intial: 1", 9, 'structure.intial: .*Did you mean "initial"'),
        ("heat:", "structure:", 10, 'duplicate key "structure", first on line 9'),
        ("integrity: min", "integrity: minimum", 7, 'Did you mean "min"'),
        ("integrity: min", "integrity: rules:weakest", 7, "--allow-code"),
        ("integrity: min", "abstract: true", 7, "has no sensors"),
        ("[0, 1], initial: 1", "[0, 100], initial: 40", 9, "within 0 to 1. Give it healthy"),
        ("[0, 1], initial: 1", "[1, 0]", 9, r"Write \[low, high\]"),
        ("[0, 1], initial: 1", "[1]", 9, "too short"),
        ("initial: 1", "initial: .nan", 9, "a finite number"),
        ("initial: 1", "initial: NaN", 9, "a finite number"),
        ("initial: 1", "initial: 1e999", 9, "a finite number"),
        ("initial: 1", "initial: true", 9, "a number, not true"),
        ("initial: 1", "initial: 2", 9, "outside the range"),
        ("initial: 1", "initial: 0,5", 9, "decimal comma"),
        ("initial: 1", "initial:1", 9, "space after the colon"),
        ("initial: 1", "weight: -1", 9, "at least 0"),
        ("initial: 1", "weight: .nan", 9, "not nan"),
        ("initial: 1", "stale_health: 2", 9, "at most 1"),
        (", failed: 75", "", 10, "healthy and failed together"),
        ("failed: 75", "failed: 55", 10, "equal"),
        ("55, failed: 75", "[0, 60], failed: [10, 40]", 10, "must enclose"),
        ("heat:", "heat.core:", 10, "holds a dot"),
        ("{structure: 1}", "{structur: 1}", 11, 'Did you mean "structure"'),
        ("{structure: 1}", "{structure: -1}", 11, "at least 0"),
        ("type: float", "type: flaot", 15, 'Did you mean "float"'),
        ("max: 2", "max: 2, default: 3", 15, "outside min and max"),
        ("max: 2", "enum: [low]", 15, "not of type float"),
        ("{stamina: 0.1}", "{stamna: 0.1}", 16, 'Did you mean "stamina"'),
        ("[arm]", "[arms]", 17, 'no part "arms". Did you mean "arm"'),
        ("uses: [arm]", "motion: {kind: pick, gripper: arms}", 17, 'motion: no part "arms"'),
        ("    arm:", "    stamina:", 6, "already names a sensor"),
        ("  name: robot\n", "", 1, '"name" is missing'),
        ("entity:", "version: 2\nentity:", 1, "version 2, and this Maxim reads version 1"),
        ("entity:", "thresholds: {disable: 0.9}\nentity:", 1, "above degrade"),
        ("entity:", "component: {extends: two_arms}\nentity:", 1, 'Did you mean "two_arm"'),
        ("entity:", "component: {extends: 5}\nentity:", 1, 'no body "5"'),
        ("robot", "robot\n  health_weights: {am: 1}", 3, 'Did you mean "arm"'),
        ("robot", "robot\n  failure_modes: [{name: x, trigger: stamna < 1}]", 3, '"stamina"'),
    ],
)
def test_a_fault_is_reported_with_file_line_cause_and_cure(write, old, new, line, message):
    with pytest.raises(maxim.MaximError, match=rf"body.yaml:{line}: .*{message}") as caught:
        maxim.load_body(write(BODY.replace(old, new, 1)))
    assert "\n" not in str(caught.value)
    assert caught.value.exit_status == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["on", "no", "true", "1"])
def test_an_ordinary_windows_file_loads(tmp_path, encoding, name):
    text = BODY.replace("reach:", f"{name}:").replace("Reach", "Déplacer à côté")
    path = tmp_path / "corps é.yaml"
    path.write_text(text.replace("initial: 1", "initial: 25e-2"), encoding, newline="\r\n")
    body = maxim.load_body(path)
    assert body.get_disabled_affordances() == {f"robot_{name}"}
    tools = maxim.generate_tools_for_entity(body.root, maxim.ToolRegistry())
    assert tools[0].description == "Déplacer à côté"


def test_a_mapping_is_copied_and_its_faults_name_their_keys():
    spec = {"entity": {"name": "robot", "metadata": {"kept": 1}}}
    body = maxim.load_body(spec)
    spec["entity"]["metadata"]["kept"] = 2
    assert body.root.metadata == {"metadata": {"kept": 1}}
    with pytest.raises(maxim.MaximError, match=r"^entity\.nmae: unknown key"):
        maxim.load_body({"entity": {"nmae": "robot"}})


def test_a_body_is_a_name_a_path_or_a_mapping():
    with pytest.raises(maxim.MaximError, match="a library name, a path or a mapping"):
        maxim.load_body(None)


def test_a_files_function_is_imported_when_allowed(write):
    write("def half(healths): return min(healths.values()) / 2", "halving_rule.py")
    path = write(BODY.replace("integrity: min", "integrity: halving_rule:half"))
    assert maxim.load_body(path, allow_code=True).modulator("arm").compute_integrity() == 0.5


def test_an_effect_on_a_missing_path_is_only_a_warning(write, caplog):
    maxim.load_body(write(BODY + "          self_effect: {stamna: 1}"))
    assert "body.yaml:18" in caplog.text
    assert 'Did you mean "stamina"' in caplog.text


def test_pymaxims_keys_load(write):
    keys = """robot
  entity_type: body
  failure_modes: [{name: limp, trigger: {field: arm.integrity, op: "<", value: 0.2, pain: 0.7}}]"""
    drive = "[0, 1], drive: {drift_mode: entropic, drift_rate: 0.1}}"
    text = "component: {tags: [a]}\n" + BODY.replace("robot", keys).replace("[0, 1]}", drive)
    model = load_model(write(text))
    assert model.metadata == {"component.tags": ["a"], "entity.entity_type": "body"}
    assert model.failure_modes == (("limp", ("integrity", 0), "<", 0.2, 0.7),)
    assert model.signal("stamina").drive.drift_rate == 0.1


def variant(modulators, parent="base"):
    return f"component: {{extends: {parent}}}\nentity:\n  modulators:\n    {modulators}"


def test_extends_merges_mappings_replaces_the_rest_and_removes_nulls(write):
    write("component: {name: base}\n" + BODY, "base.yaml")
    change = "arm: {sensors: {heat: null, structure: {range: [0.5, 1]}}, integrity: max}"
    model = load_model(write(variant(change)))
    (vital,) = model.part("arm").vitals
    assert (vital.name, vital.low, vital.initial) == ("structure", 0.5, 1)
    assert model.part("arm").aggregate == "max"
    assert (model.name, list(model.by_tool)) == ("body", ["robot_reach"])


def test_a_new_part_reads_as_it_would_in_a_file_of_its_own(write):
    write(BODY, "base.yaml")
    assert "robot_wag" in load_model(write(variant("tail: {affordances: {wag: }}"))).by_tool


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("arm: {sensors: {structure: {initial: 0,5}}}", "body.yaml:4: .*decimal comma"),
        ("arm: {affordances: {raech: null}}", 'body.yaml:4: .*to remove. Did you mean "reach"'),
        ("arm: {sensors: {structure: null}}", 'base.yaml:11: .*no vital "structure"'),
    ],
)
def test_a_fault_after_extends_names_the_file_that_holds_it(write, change, message):
    write(BODY, "base.yaml")
    with pytest.raises(maxim.MaximError, match=message):
        load_model(write(variant(change)))


def test_extends_looks_beside_the_file_then_above_it_then_in_the_library(write):
    child = write("component: {extends: bodies/two_arm}", "items/child.yaml")
    assert load_model(child).nodes[0].name == "robot"
    write("entity: {name: above}", "bodies/two_arm.yaml")
    assert load_model(child).nodes[0].name == "above"
    write("entity: {name: beside}", "items/bodies/two_arm.yaml")
    assert load_model(child).nodes[0].name == "beside"


def test_a_file_may_extend_the_library_body_of_its_own_name(write):
    path = write("component: {extends: two_arm}\nentity: {name: mine}", "two_arm.yaml")
    assert "mine_reach_left" in load_model(path).by_tool


@pytest.mark.parametrize(
    ("length", "message"), [(1, "extend each other"), (3, "extend each other"), (40, "limit of 32")]
)
def test_cycles_and_endless_chains_are_refused(write, length, message):
    paths = [
        write(f"component: {{extends: f{(i + 1) % length}}}", f"f{i}.yaml") for i in range(length)
    ]
    with pytest.raises(maxim.MaximError, match=rf"\.yaml:1: .*{message}"):
        load_model(paths[0])
