import json
import resource

import pytest

from maxim import MaximError
from maxim.files.jsonl import JsonlWriter, read_header, read_lines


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


def test_a_header_may_have_any_version_of_a_range():
    for version in (1, 2):
        line = json.dumps({"format": "log", "version": version})
        assert read_header(line, "f:1", "log", range(1, 3), "a log")["version"] == version


def test_a_new_file_is_compact_and_on_disk_before_it_is_closed(tmp_path):
    path = tmp_path / "new" / "log.jsonl"
    with JsonlWriter(path) as writer:
        writer.write([{"a": "é"}, {"b": [1, 2]}])
        with pytest.raises(ValueError, match="JSON"):
            writer.write([{"c": 1}, {"d": float("nan")}])
        assert path.read_bytes() == b'{"a":"\\u00e9"}\n{"b":[1,2]}\n'
    with pytest.raises(MaximError, match=r"log\.jsonl: cannot write here: File exists\. Move it"):
        JsonlWriter(path, advice="Move it.")


def test_a_write_that_does_not_fit_is_undone(tmp_path):
    path = tmp_path / "log.jsonl"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with JsonlWriter(path) as writer:
        writer.write([1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            with pytest.raises(MaximError, match="cannot write here"):
                writer.write([2, "x" * 200])
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        writer.write([3])
    assert path.read_text() == "1\n3\n"


@pytest.mark.parametrize("torn_bytes", [0, 1, 5])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_appending_keeps_the_encoding_and_starts_on_a_new_line(tmp_path, encoding, torn_bytes):
    path = tmp_path / "log.jsonl"
    saved = '{"a": 1}\n{"b": 2}\n'.encode(encoding)
    path.write_bytes(saved[: len(saved) - torn_bytes])
    with JsonlWriter(path, append=True) as writer:
        writer.write([{"c": 3}])
    first, _, last = read_lines(path)
    assert (first[1], last[1]) == ('{"a": 1}\n', '{"c":3}\n')


def test_a_private_file_is_its_owners_alone(tmp_path):
    JsonlWriter(tmp_path / "log.jsonl", append=True, private=True).close()
    assert (tmp_path / "log.jsonl").stat().st_mode & 0o777 == 0o600
