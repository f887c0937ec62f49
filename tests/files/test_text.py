import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from maxim import MaximError
from maxim.files.text import read_text, unicode_encoding

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
SHORT = "body: two_arm\nticks: 10\n"
LONG = "name: a plain line\n" * 5000


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file"

    def saved_and_read(raw):
        path.write_bytes(raw)
        return read_text(path)

    return saved_and_read


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")))
@example("°")
@example("Ã©")
@example("effort: 87.0  # N·m\n" * 40)
@example("load: {unit: kΩ}  # ≤ 5 €")
def test_utf_8_is_read_as_it_is_however_odd(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize(
    "text",
    [
        "unit: °C",
        "#!$%^*@~ ||| ^^^",
        "You are a robot 🤖🤖!!! 🔥🔥🔥 ⚠️ ✅❌ → ←",
        "# ┌────┬────┐\n# │ a  │ b  │\n# └────┴────┘\n" * 5,
        "腕が熱いときは休んでください。",
        "Отдыхай, когда рука горячая.",
        "τ = Kₜ·I, ΔT ≤ 40 °C ± 2 %",
        '<?xml version="1.0" encoding="windows-1252"?><a>é</a>',
    ],
    ids=len,
)
def test_utf_8_is_read_as_it_is_in_any_script(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize(
    "sign", ["unit: °C", "unit: µs", "unit: N·m", "a: “b” €", "# ÉÀÈÇ"], ids=len
)
@pytest.mark.parametrize("start", ["", SHORT, LONG], ids=len)
def test_a_lone_sign_reads_alike_in_every_encoding(read, caplog, encoding, start, sign):
    text = f"{start}{sign}\n"
    assert read(text.encode(encoding)) == text
    line = text.count("\n")
    assert (f"file:{line}: not UTF-8" in caplog.text) == (encoding == "cp1252")


def test_a_comment_in_another_code_page_does_not_bar_the_file(read):
    assert read(f"{LONG}# 、\na: 1".encode("shift_jis")) == f"{LONG}# \ufffdA\na: 1"


@pytest.mark.parametrize(
    "raw", ["a\nb".encode("utf-16")[:-1], b"\xef\xbb\xbfa\n\xe9", b"a\n\xe9\0"]
)
def test_what_is_no_text_is_refused_with_its_line(read, raw):
    with pytest.raises(MaximError, match="file:2: not text"):
        read(raw)


@pytest.mark.parametrize("size", [2, 3, 4, 5])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_few_bytes_of_a_stream_tell_its_encoding(encoding, size):
    raw = "séé\n".encode(encoding)
    assert raw.decode(unicode_encoding(raw[:size])) == "séé\n"
