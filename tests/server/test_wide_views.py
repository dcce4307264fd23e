"""Users share what a process keeps open, and each still sees just their own view."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from conftest import all_bytes
from servers import RULES, Team

import terragraph
from terragraph.checks import findings
from terragraph.server import mirrors
from terragraph.server.caches import digest, digests, joined_index, loans, shelf, traces
from terragraph.server.service import Service
from terragraph.sync import pull
from terragraph.workspace import role_views

NOTES = {
    RULES: ["Deploy with the blue pipeline.", "Use pnpm as the package manager, and never npm."],
    "+crew/birds": ["Herons nest by the xylocarp pond.", "Every pull request needs two reviews."],
    "+crew/ops": ["Rollbacks need the red phone.", "The staging database is PostgreSQL 15."],
    "@ada/notes": ["The staging database is PostgreSQL 16.", "Egrets visit on Fridays."],
}
ROLE = "# Deploy\nsynonyms:: go live\nrelated:: Rollback\n\n# Rollback\nsynonyms:: rollbacks, undo"
QUERIES = (
    *("how do we go live", "undo", "which package manager?", "xylocrap pond", "pull request"),
    *("staging database", "wading birds", "Who reviews a PR? Where do herons nest?", "quasar"),
)
LIMITS = {
    "in memory": [],
    "too large": [(digest, "MAX_EVENTS"), (digest, "MAX_FOLDER_BYTES")],
    "no room": [(digests, "MAX_BYTES"), (shelf, "MAX_BYTES")],
}


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/team.db"


@pytest.fixture
def company(crew):
    for name in ("+crew/birds", "+crew/ops", "+crew/empty"):
        crew.call("ada", "create_context", context=name)
    crew.call("ada", "set_role", context="+crew/ops", markdown=ROLE)
    with crew.memory("ada") as memory:
        for context, texts in NOTES.items():
            for text in texts:
                memory.capture(text, context=context, tags=["kept"])
        memory.capture("Quokkas drink daily.", context=RULES, enabled=False)
        memory.capture("We chose Kafka.", context="+crew/ops", item_type="Decision")
    return crew


@pytest.fixture
def wide(company, monkeypatch):
    monkeypatch.setattr(mirrors, "MAX_NARROW_VIEW", 1)
    return company


def seen_by(team, who):
    with team.memory(who) as memory:
        answers = [memory.retrieve(query, explain=True) for query in QUERIES]
        return {
            "answers": [(list(a), a.query_concepts, a.typos, a.reason) for a in answers],
            "lists": (memory.list(), memory.list(search="EGR"), memory.list(provenance="none")),
            "filtered": list(memory.retrieve("database", context="+crew/ops", tag="kept")),
            "shown": memory.show(memory.list()[0].id[:8]),
            "contexts": memory.contexts.list(in_view=True),
            "concepts": sorted(memory.roles.concepts()),
            "picture": memory.roles.picture(concept="Deploy"),
            "briefing": memory.briefing().text,
            "by time": list(memory.retrieve("What did we decide today?")),
            "today": memory.list(since="today"),
            "withheld": memory.withheld("quokkas"),
            "preview": memory.roles.preview(None, "Deploy", ["red phone"]),
            "taught": memory.roles.taught("+crew/ops"),
            "another role": list(memory.retrieve("go live", role="+crew/ops")),
        }


@pytest.mark.parametrize("limits", LIMITS)
def test_a_wide_view_answers_as_a_narrow_one_does(company, monkeypatch, limits):
    narrow = seen_by(company, "ada")
    assert [bool(hits) for hits, *_ in narrow["answers"]].count(True) >= 7
    assert all(narrow.values())
    assert any(hit.cautions for hits, *_ in narrow["answers"] for hit in hits)
    monkeypatch.setattr(mirrors, "MAX_NARROW_VIEW", 1)
    for module, name in LIMITS[limits]:
        monkeypatch.setattr(module, name, 0)
    assert seen_by(company, "ada") == narrow


@pytest.mark.parametrize("narrowest", [1, 16])
def test_nothing_out_of_view_affects_a_rank_a_count_or_a_suggestion(
    company, monkeypatch, narrowest
):
    monkeypatch.setattr(mirrors, "MAX_NARROW_VIEW", narrowest)
    before = seen_by(company, "cy")
    company.call("bo", "set_role", context="@bo/notes", markdown="# Quasar\nsynonyms:: heron")
    with company.memory("bo") as memory:
        for text in ("Deploy the xylocrap.", "Deploy, deploy the staging database.", "A Quasar."):
            memory.capture(text)
    assert seen_by(company, "bo")["answers"] != before["answers"]
    assert seen_by(company, "cy") == before


def test_a_shared_index_takes_each_users_name_and_rights(wide):
    with wide.memory("bo") as memory:
        saved = memory.capture("Storks clatter.", context=RULES)
    with wide.memory("ada") as memory:
        assert memory.amend(saved.id, "Storks are mute.").updated_by == "ada"
        assert memory.retrieve("storks")[0].memory.content == "Storks are mute."
    with wide.memory("cy") as memory, pytest.raises(terragraph.AccessError):
        memory.forget(saved.id)
    wide.call("ada", "remove_member", team="crew", handle="cy")
    with wide.memory("cy") as memory:
        assert not memory.retrieve("storks")


@pytest.mark.parametrize("home", ["server", "other machine"])
def test_what_another_process_forgets_is_gone_at_once(wide, database_url, tmp_path, home):
    with wide.memory("cy") as memory:
        (hit,) = memory.retrieve("xylocarp")
    other = Service(database_url, str(tmp_path / home))
    with closing(other), other.memory(other.user_of_token(wide.tokens["ada"])) as memory:
        memory.forget(hit.memory.id)
    wide.service.machine.tend()
    assert b"xylocarp" not in all_bytes(tmp_path).lower()
    with wide.memory("cy") as memory:
        assert not memory.retrieve("xylocarp")
        assert not memory.retrieve("xylocrap").typos


def test_a_question_starts_over_if_its_hit_is_edited_meanwhile(wide, monkeypatch):
    real, edits = joined_index._Records.at, ["Herons left the xylocarp pond."]

    def at(records, rows):
        if edits:
            with wide.memory("ada") as memory:
                memory.amend(memory.list(search="xylocarp")[0].id, edits.pop())
        return real(records, rows)

    monkeypatch.setattr(joined_index._Records, "at", at)
    with wide.memory("cy") as memory:
        assert memory.retrieve("xylocarp")[0].memory.content == "Herons left the xylocarp pond."


def test_a_wide_view_outlasts_the_loss_of_its_files(wide, tmp_path):
    before = seen_by(wide, "cy")["lists"]
    for index in tmp_path.glob("server/mirrors/*/contexts/*/cache/index.sqlite"):
        index.write_bytes(b"")
    assert seen_by(wide, "cy")["lists"] == before
    shutil.rmtree(tmp_path / "server" / "mirrors")
    assert seen_by(wide, "cy")["lists"] == before


def test_a_wide_view_follows_a_restore(wide):
    before, backup = seen_by(wide, "cy")["lists"], wide.dump()
    with wide.memory("ada") as memory:
        memory.amend(memory.list(search="xylocarp")[0].id, importance="high")
    wide.restore(backup)
    assert seen_by(wide, "cy")["lists"] == before


def test_readers_and_writers_share_the_files_without_a_failure(wide):
    def work(number):
        with wide.memory(("ada", "bo", "cy")[number % 3]) as memory:
            if number % 3 < 2:
                saved = memory.capture(f"Pond note {number}.", context=RULES)
                memory.amend(saved.id, f"Lake note {number}.")
            return "Herons" in memory.retrieve("herons by the pond")[0].memory.content

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(18)))
    with wide.memory("cy") as memory:
        assert memory.count(search="lake note") == 12


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="It counts open files as Linux does")
def test_more_users_open_no_more_files_than_the_shelf_holds(company, monkeypatch):
    monkeypatch.setattr(shelf, "MAX_BYTES", 3_600_000)
    company.add(**{f"u{number}": "member" for number in range(20)})
    before = len(os.listdir("/proc/self/fd"))
    for who in company.tokens.keys() - {"root"}:
        with company.memory(who) as memory:
            assert memory.retrieve("herons")
    # The lexicon leaves room for 16 files, and the new users have 20 ledgers alone.
    assert len(os.listdir("/proc/self/fd")) <= before + 16


def test_only_a_few_requests_at_once_hold_many_files(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(loans, "FEW_FILES", 1)
    monkeypatch.setattr(shelf, "_WAIT_SECONDS", 0)
    team = Team(database_url, tmp_path)
    team.stop()
    with team.memory("root") as first, team.memory("root") as second:
        assert not first.retrieve("herons")
        assert not second.retrieve("herons")
        with team.memory("root") as third, pytest.raises(terragraph.ServerError, match="too busy"):
            third.retrieve("herons")
    with team.memory("root") as memory:
        assert not memory.retrieve("herons")
    team.service.close()


def test_only_a_few_requests_at_once_hold_a_wide_view(wide, monkeypatch):
    monkeypatch.setattr(shelf, "_WAIT_SECONDS", 0)
    with ExitStack() as requests:
        for _ in range(4):
            requests.enter_context(wide.memory("ada"))
        with pytest.raises(terragraph.ServerError, match="too busy"):
            requests.enter_context(wide.memory("ada"))
    with wide.memory("ada") as memory:
        assert memory.retrieve("herons")


@pytest.mark.parametrize("narrowest", [1, 16])
def test_a_request_outlasts_the_deletion_of_a_context_in_its_view(company, monkeypatch, narrowest):
    monkeypatch.setattr(mirrors, "MAX_NARROW_VIEW", narrowest)
    question = "Do herons need the red phone for rollbacks?"
    with company.memory("cy") as memory:
        assert "+crew/ops" in {hit.memory.context for hit in memory.retrieve(question)}
        company.call("ada", "delete_context", context="+crew/ops")
        assert "+crew/ops" not in {hit.memory.context for hit in memory.retrieve(question)}
        assert memory.retrieve("xylocarp")


def test_a_deleted_context_leaves_nothing_in_a_readers_checks(wide, tmp_path):
    with wide.memory("cy") as memory:
        rivals = {each.id for each in memory.list(search="staging database")}
    with wide.memory("ada") as memory:
        assert any(hit.cautions for hit in memory.retrieve("staging database", explain=True))
    wide.call("ada", "delete_context", context="+crew/ops")
    assert not any(each.encode() in all_bytes(tmp_path / "server") for each in rivals)


@pytest.fixture
def opened(monkeypatch):
    """What requests take from the shelf."""
    real, keys = shelf.Shelf.take, []

    def take(self, key, make):
        keys.append(str(key))
        return real(self, key, make)

    monkeypatch.setattr(shelf.Shelf, "take", take)
    return keys


def test_a_day_or_a_short_id_opens_only_the_contexts_that_have_it(wide, opened):
    with wide.memory("cy") as memory:
        (hit,) = memory.retrieve("xylocarp")
        assert memory.count(since="today") == memory.count()
        opened.clear()
        assert not memory.list(since="2020-01-01", until="2020-01-09")
        assert not opened
        assert memory.show(hit.memory.id[:8]).id == hit.memory.id
        assert len(set(opened)) == 1


def test_the_list_of_taught_terms_opens_no_contexts_files(wide, opened):
    page = wide.http(headers={"Origin": wide.url})
    page.post("/sign-in", data={"token": wide.tokens["ada"]})
    page.get("/").raise_for_status()
    opened.clear()
    assert "Remove go live" in page.get("/taught").text
    assert not [key for key in opened if mirrors.MIRRORS_FOLDER + os.sep in key]


def test_forgetting_discards_the_checks_of_its_past_readers_and_no_others(
    wide, monkeypatch, tmp_path
):
    def is_cautioned():
        with wide.memory("ada") as memory:
            return any(hit.cautions for hit in memory.retrieve("staging database", explain=True))

    assert is_cautioned()
    # As in a view so large that a question has no time to check all of it again.
    monkeypatch.setattr(findings.FOR_QUESTION, "rows", 1)
    with wide.memory("bo") as memory:
        memory.forget(memory.capture("A private note.").id)
    assert is_cautioned()
    wide.call("root", "set_member", team="crew", handle="bo", rank="owner")
    wide.call("bo", "remove_member", team="crew", handle="ada")
    assert list(tmp_path.glob("server/mirrors/*/cache/checks-*"))
    with wide.memory("bo") as memory:
        memory.forget(memory.list(search="staging database")[0].id)
    assert not list(tmp_path.glob("server/mirrors/*/cache/checks-*"))


def test_checks_stay_in_memory_if_the_disk_has_no_room_to_note_them(wide, monkeypatch, tmp_path):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(traces, "private_opener", refuse)
    with wide.memory("ada") as memory:
        assert any(hit.cautions for hit in memory.retrieve("staging database", explain=True))
    assert not list(tmp_path.glob("server/mirrors/*/cache/checks-*"))


def test_a_question_starts_over_if_a_rival_is_forgotten_meanwhile(wide, monkeypatch):
    real, forgetters = findings.Findings.written_at, ["bo"]

    def written_at(self, rival):
        if forgetters:
            with wide.memory(forgetters.pop()) as memory:
                memory.forget(memory.list(search="staging database")[0].id)
        return real(self, rival)

    with wide.memory("ada") as memory:
        assert any(hit.cautions for hit in memory.retrieve("staging database", explain=True))
        monkeypatch.setattr(findings.Findings, "written_at", written_at)
        assert not any(hit.cautions for hit in memory.retrieve("staging database", explain=True))


@pytest.mark.parametrize("step", ["take_role", "view_of"])
def test_a_request_goes_again_if_a_deleted_contexts_files_go_under_it(company, monkeypatch, step):
    owner = pull if step == "take_role" else role_views.RoleViews
    real, doomed = getattr(owner, step), ["+crew/ops"]

    def interrupted(*arguments):
        if doomed:
            company.call("ada", "delete_context", context=doomed.pop())
            raise FileNotFoundError
        return real(*arguments)

    company.call("ada", "set_role", context="+crew/ops", markdown="")
    monkeypatch.setattr(owner, step, interrupted)
    with company.memory("cy") as memory:
        assert memory.retrieve("xylocarp")
        assert not doomed
        assert "+crew/ops" not in {each.context for each in memory.list()}
