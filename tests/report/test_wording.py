import pytest

from maxim.report.wording import event_sentence, event_title


@pytest.mark.parametrize(
    ("details", "title", "sentence"),
    [
        ({"joint": "j", "fault": "locked", "announce": False}, "locked j", "j locks, unannounced"),
        ({"joint": "j", "fault": "weak", "amount": 0.25}, "weak j", "j weakens by 0.25"),
        ({"joint": "j", "fault": "weak", "force": 2}, "weak j", "j weakens to an effort of 2"),
        ({"drop": "arm", "mass": 2}, "drop on arm", "2 kg is dropped on arm from 0.5 m"),
        ({"push": "a", "force": [3, 0, 4], "for": 2}, "push a", "a is pushed with 5 N for 2 ticks"),
        ({"payload": "hand", "mass": 0}, "payload on hand", "hand is unloaded"),
        ({"drop": "arm", "mass": "much"}, "drop on arm", "drop arm, mass much"),
    ],
)
def test_events_have_words(details, title, sentence):
    assert (event_title(details), event_sentence(details, {})) == (title, sentence)
