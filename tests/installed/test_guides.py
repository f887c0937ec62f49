from pathlib import Path

import pytest

from tests.installed.guides import follow

GUIDES = sorted((Path(__file__).parents[2] / "docs/guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_works_as_written(guide, programs, tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    follow(guide, folder, programs)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "stopped with 1"),
        ("```sh\ntrue  # exits with 1\n```", "stopped with 1"),
        ("```sh\necho one\n```\n```text\ntwo\n```", "promises 'two'"),
        ("```python\nprint()\n```", "nothing would run"),
    ],
)
def test_a_wrong_guide_is_caught(text, complaint, tmp_path):
    (tmp_path / "guide.md").write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        follow(tmp_path / "guide.md", tmp_path, programs=tmp_path)
