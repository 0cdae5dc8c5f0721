import os
import sys

import pytest

from ama.adapters.sessions import totals_file
from ama.adapters.sessions.codec import to_json_value
from ama.adapters.sessions.totals_file import TotalsFile
from ama.domain.report.stats import StatsBuilder
from ama.domain.settings import CacheSettings
from tests.unit.report.test_spend import SIZE, bill, expired, sent, warmed

TOTALS = StatsBuilder(CacheSettings()).add(bill(sent(write=SIZE), warmed(270), expired(4000)))


@pytest.fixture
def session(tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_text("first")
    kept = reopened(path)
    kept.get(str(path))
    kept.put(str(path), TOTALS)
    kept.save()
    return path


def reopened(session, **settings):
    kept = TotalsFile(session.with_name("totals"), CacheSettings(**settings))
    kept.load()
    return kept


def test_totals_come_back_exactly_from_a_private_file(session):
    assert to_json_value(reopened(session).get(str(session))) == to_json_value(TOTALS)
    assert sys.platform == "win32" or session.with_name("totals").stat().st_mode & 0o077 == 0


def test_a_replaced_session_is_noticed_though_its_size_and_time_are_the_same(session):
    before, other = session.stat(), session.with_name("other")
    other.write_text("other")
    os.utime(other, ns=(before.st_atime_ns, before.st_mtime_ns))
    other.replace(session)

    assert reopened(session).get(str(session)) is None


def test_totals_of_other_settings_or_another_version_are_not_used(session, monkeypatch):
    assert reopened(session, warming="off").get(str(session)) is None
    monkeypatch.setattr(totals_file, "VERSION", "9.0.0")
    assert reopened(session).get(str(session)) is None


@pytest.mark.parametrize("damage", [(b"}}\n", b""), (b'"requests":', b'"requests":9')])
def test_a_damaged_file_is_passed_over(session, damage):
    file = session.with_name("totals")
    file.write_bytes(file.read_bytes().replace(*damage))

    assert reopened(session).get(str(session)) is None


def test_a_deleted_session_is_forgotten(session):
    session.unlink()
    reopened(session).save()

    assert session.name not in session.with_name("totals").read_text()
