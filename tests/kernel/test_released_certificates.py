"""The ledger of version 0.1.0 still passes, with the verdicts and values that that version computed."""

import json
import tarfile
from pathlib import Path

import pgproof

ARCHIVE = Path(__file__).with_name("version_0_1_0.tar.xz")


def test_each_released_certificate_keeps_its_verdict_and_values(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path)
    expected_results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert len(expected_results) == 152
    for name, expected in expected_results.items():
        result = json.loads(json.dumps(pgproof.check(tmp_path / name).as_dict()))
        assert result["verdict"] == expected["verdict"], name
        assert {key: result["values"].get(key) for key in expected["values"]} == expected["values"], name
