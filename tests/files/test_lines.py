import pytest

from maxim import MaximError
from maxim.files.lines import read_header, read_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_read_alike_however_they_were_saved(tmp_path, encoding, end):
    path = tmp_path / "a log.jsonl"
    path.write_bytes(f'{{"a": "é"}}{end} {end}{{"b": 2}}{end}{{"c"'.encode(encoding))
    assert list(read_lines(path)) == [(1, '{"a": "é"}\n'), (3, '{"b": 2}\n'), (4, '{"c"')]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32-le"])
def test_a_late_accent_and_the_nuls_of_a_power_cut(tmp_path, encoding):
    path = tmp_path / "log.jsonl"
    path.write_bytes(("{}\n" * 9000 + '"é"\n').encode(encoding) + bytes(4096))
    assert list(read_lines(path))[-2:] == [(9000, "{}\n"), (9001, '"é"\n')]


def test_a_log_that_starts_with_nuls_is_utf_8(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(bytes(100) + b"\n{}\n")
    assert list(read_lines(path)) == [(2, "{}\n")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[1]", "f:1: not a log"),
        ('{"format": "other", "version": 1}', "f:1: not a log"),
        ('{"format": "log", "version": 2}', "version 2.*Upgrade Maxim"),
    ],
)
def test_a_header_of_another_format_or_version_is_refused(line, cause):
    with pytest.raises(MaximError, match=cause):
        read_header(line, "f:1", "log", 1, "a log")
