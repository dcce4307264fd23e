import json
import socket
import subprocess
import threading
import time
from contextlib import nullcontext, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from conftest import PROGRAM, all_bytes, texts, write_rows
from servers import RULES

import terragraph
from terragraph.sync.connection import Connection
from terragraph.sync.outbox import Outbox, Position


def state(memory):
    return sorted(memory.list(context=RULES), key=lambda each: each.id)


def settled(server, *laptops):
    """Syncs all, and returns what they and the server then agree on."""
    for laptop in laptops * 2:
        laptop.server.sync()
    with server.memory("ada") as memory:
        assert all(state(laptop) == state(memory) for laptop in laptops)
        return sorted(each.content for each in state(memory))


@pytest.fixture
def answers(monkeypatch):
    """Each action that a laptop asks of the server, with the answer."""
    real, heard = Connection.call, []

    def call(self, action, **arguments):
        heard.append((action, answer := real(self, action, **arguments)))
        return answer

    monkeypatch.setattr(Connection, "call", call)
    return heard


def test_a_memory_its_concepts_and_the_role_reach_a_reader_who_then_works_offline(crew):
    ada, cy = crew.laptop("ada"), crew.laptop("cy")
    saved = ada.capture("Ask the night shift.", context=RULES, concepts=["Escalation: red phone"])
    ada.roles.teach("ops", "Night shift", ["graveyard"])
    assert ada.server.carry_role(RULES, "ops") == 1
    assert ada.roles.teach(RULES, "Night shift", ["owls"]).added == ("owls",)
    assert cy.server.sync().contexts == (terragraph.Synced(RULES, 0, 1),)
    with crew.offline():
        for query in ("red phone", "graveyard", "owls"):
            assert [hit.memory for hit in cy.retrieve(query)] == [saved]
        assert cy.retrieve("owls", role=RULES)
        assert not cy.retrieve("owls", role="software")
        assert saved.created_by == "ada"
        assert f"## {RULES}" in cy.briefing().text


def test_a_reader_cannot_write_even_offline(crew):
    saved = crew.laptop("ada").capture("Ask the night shift.", context=RULES)
    cy = crew.laptop("cy")
    with crew.offline(), pytest.raises(terragraph.AccessError, match="not write"):
        cy.amend(saved.id, "Mine now.")


def test_a_sync_says_when_the_server_cannot_be_reached(crew):
    cy = crew.laptop("cy")
    with crew.offline(), pytest.raises(terragraph.ServerError, match="Cannot reach"):
        cy.server.sync()


def test_offline_writes_are_sent_later_and_crossed_edits_both_stay(crew):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    shared = ada.capture("Deploy on Mondays.", context=RULES).id
    bo.server.sync()
    with crew.offline():
        ada.amend(shared, "Deploy on Tuesdays.", tags=["a"])
        bo.amend(shared, "Deploy on Fridays.", tags=["b"])
        bo.supersede(bo.capture("Use npm.", context=RULES).id, "Use pnpm.")
        assert "3 memories" in bo.warnings()[0]
    assert settled(crew, ada, bo) == ["Deploy on Fridays.", "Use npm.", "Use pnpm."]
    assert ada.show(shared).conflicted
    assert ada.show(shared).tags == ("a", "b")
    assert [each.by for each in ada.history(shared)] == ["ada", "ada", "bo"]
    assert bo.warnings() == ()


def test_a_refused_write_is_kept_reported_undone_and_can_be_retried(crew, run):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    edited, erased = (ada.capture(text, context=RULES).id for text in ("One.", "Two."))
    bo.server.sync()
    with crew.offline():
        bo.capture("Three.", context=RULES)
        bo.amend(edited, "Uno.")
        bo.forget(erased)
    crew.call("ada", "set_member", team="crew", handle="bo", rank="member")
    reply = run("--data", bo.data_folder, "sync")
    assert reply.code == 1
    assert "Uno." in reply.out
    assert "not write" in reply.out
    assert settled(crew, ada, bo) == ["One.", "Two."]
    assert len(bo.server.sync().refused) == 3
    assert "did not take" in bo.warnings()[0]
    crew.call("ada", "set_member", team="crew", handle="bo", rank="maintainer")
    assert bo.server.sync(retry=True).refused == ()
    assert settled(crew, ada, bo) == ["Three.", "Uno."]


def test_the_pinned_budget_holds_across_replicas_and_a_replacement_goes_whole_or_not(crew):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    old = bo.capture("Short.", context=RULES, pinned=True).id
    with crew.offline():
        for number in range(15):
            ada.capture(f"{number:02}".ljust(256, "x"), context=RULES, pinned=True)
        bo.supersede(old, "Long. " * 40)
    ada.server.sync()
    assert ["budget" in each.reason for each in bo.server.sync().refused] == [True, True]
    assert len(settled(crew, ada, bo)) == 16
    assert bo.show(old).is_live
    assert len(bo.server.discard_refused()) == 2
    assert bo.server.sync().refused == ()


def test_a_forget_reaches_every_replica_the_database_and_the_mirrors(crew):
    ada, bo, cy = map(crew.laptop, ("ada", "bo", "cy"))
    ada.capture("Something else.", context=RULES)
    secret = ada.capture("Xylocarp is the word.", context=RULES, concepts=["Xylocarp: qqdrupe"]).id
    settled(crew, bo, cy)
    with crew.memory("cy") as memory:
        assert memory.retrieve("qqdrupe")
        assert cy.retrieve("xylocarp")
    cy.emit(crew.folder / "cy" / "MEMORY.md")
    with crew.offline():
        bo.amend(secret, "Xylocarp is still the word.")
    ada.forget(secret)
    assert "forgotten" in bo.server.sync().refused[0].reason
    assert settled(crew, ada, bo, cy) == ["Something else."]
    left = (all_bytes(crew.folder) + repr(crew.dump()).encode()).lower()
    assert b"xylocarp" not in left
    assert b"qqdrupe" not in left


@pytest.mark.parametrize("loss", ["leaves", "deleted", "revoked", "logs out"])
def test_lost_access_removes_the_replica_and_keeps_what_was_not_sent(crew, loss):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    ada.capture("Xylocarp is the word.", context=RULES)
    ada.roles.teach(RULES, "Xylocarp", ["qqdrupe"])
    bo.server.sync()
    assert bo.retrieve("qqdrupe")
    assert "Xylocarp" in bo.conversation("one").prompt("qqdrupe").text
    bo.emit(crew.folder / "bo" / "MEMORY.md")
    with crew.offline():
        bo.capture("My own thought.", context=RULES)
    if loss == "revoked":
        crew.call("root", "revoke_token", id=crew.call("bo", "tokens")[0].id)
        with pytest.raises(terragraph.LoginError, match="were removed"):
            bo.server.sync()
    elif loss == "logs out":
        with crew.offline():
            assert bo.server.logout().handle == "bo"
            assert bo.server.current() is None
    else:
        ada.server.remove_member("crew", "bo") if loss == "leaves" else ada.server.delete_context(
            RULES
        )
        assert bo.server.sync().removed == (RULES,)
    assert bo.count() == 0
    assert b"xylocarp" not in all_bytes(crew.folder / "bo").lower()
    assert [each.change for each in bo.server.discard_refused()] == ["My own thought."]


def test_sharing_gives_reading_and_only_a_transfer_gives_writing(crew):
    ada = crew.laptop("ada", "@me/notes")
    saved = ada.capture("Mine.", context="@ME/notes")
    with pytest.raises(terragraph.UnknownNameError):
        crew.laptop("bo", "@ada/notes")
    ada.server.share("@me/notes", "+crew")
    bo = crew.laptop("bo", "@ada/notes")
    with pytest.raises(terragraph.AccessError):
        bo.amend(saved.id, "Ours.")
    assert ada.server.transfer("@me/notes", "+crew") == "+crew/notes"
    assert "@ada/notes is now +crew/notes" in bo.server.sync().warnings[0]
    assert bo.amend(saved.id, "Ours.").context == "+crew/notes"
    with pytest.raises(terragraph.InvalidInputError, match="has been transferred"):
        bo.capture("More.", context="@ada/notes")
    assert bo.server.use("@ada/notes", stop=True).contexts == ()
    assert b"Ours." not in all_bytes(crew.folder / "bo")
    assert ada.capture("Private.", context="@me/notes").context == "@ada/notes"


@pytest.mark.parametrize("is_offline", [True, False])
@pytest.mark.parametrize("name", ["@me/notes", "@me/drafts"])
def test_what_was_written_for_oneself_never_follows_a_transfer(crew, name, is_offline):
    crew.call("ada", "create_context", context="@me/drafts")
    ada = crew.laptop("ada", "@me/notes", "@me/drafts")
    earlier = ada.capture("An earlier note.", context=name)
    now = crew.call("ada", "transfer", context=name, to="+crew")
    with crew.offline() if is_offline else nullcontext():
        ada.capture("A private xylocarp.", context=name)
        ada.amend(earlier.id, "An edited xylocarp.")
    report = ada.server.sync(retry=True)
    assert report.refused == ()
    assert "in @ada/notes" in report.warnings[-1]
    assert ada.server.sync(retry=True).refused == ()
    assert {m.content for m in ada.list(context="@me/notes")} == {
        "A private xylocarp.",
        "An edited xylocarp.",
    }
    with crew.memory("bo") as theirs:
        assert [(m.context, m.content) for m in theirs.list()] == [(now, "An earlier note.")]


def test_a_move_between_server_contexts_keeps_the_author(crew):
    crew.call("ada", "create_context", context="+crew/archive")
    ada, bo = crew.laptop("ada", RULES, "+crew/archive"), crew.laptop("bo")
    saved = bo.capture("First wording.", context=RULES)
    bo.amend(saved.id, "Second wording.")
    ada.server.sync()
    moved = ada.move(saved.id, "+crew/archive").memory
    assert (moved.created_by, moved.created_at) == ("bo", saved.created_at)
    with crew.memory("cy") as reader:
        assert [(v.by, v.moved_by) for v in reader.history(saved.id)] == [("bo", "ada")] * 2


def test_a_move_to_more_readers_keeps_the_past_on_the_movers_laptop_until_a_forget(crew):
    ada, bo = crew.laptop("ada", RULES, "@me/notes"), crew.laptop("bo")
    private = ada.capture("A xylocarp draft.", context="@me/notes")
    ada.amend(private.id, "Fit to share.")
    ada.move(private.id, RULES)
    versions = [each.memory.content for each in ada.history(private.id)]
    assert versions == ["A xylocarp draft.", "Fit to share."]
    assert "xylocarp" not in repr(crew.dump())
    bo.server.sync()
    bo.forget(private.id)
    ada.server.sync()
    assert b"xylocarp" not in all_bytes(crew.folder / "ada")


def test_a_move_on_the_server_keeps_the_past_for_the_mover_alone(crew):
    with crew.memory("ada") as ada:
        saved = ada.capture("A xylocarp draft.")
        ada.amend(saved.id, "Fit to share.")
        ada.move(saved.id, RULES)
        assert len(ada.history(saved.id)) == 2
    with crew.memory("bo") as bo:
        assert [v.memory.content for v in bo.history(saved.id)] == ["Fit to share."]
        bo.forget(saved.id)
    assert "xylocarp" not in repr(crew.dump())


def test_a_repository_brings_a_context_into_view_only_by_a_login_there(crew, app):
    with crew.memory("ada") as ada:
        ada.capture("Private.")
        ada.capture("Ours.", context=RULES)
    app.server.login(crew.url, crew.tokens["ada"])
    Path(".terragraph/settings.toml").write_text(
        f'[memory]\nshared_contexts = ["@me/notes", "{RULES}"]'
    )
    app.server.sync()
    assert app.list() == ()
    assert "context use" in app.warnings()[0]
    app.server.login(crew.url, crew.tokens["ada"])
    app.server.sync()
    assert [each.content for each in app.list()] == ["Ours."]


def test_a_damaged_line_among_the_refusals_is_reported_and_kept(crew):
    ada = crew.laptop("ada")
    path = crew.folder / "ada" / "server" / "refused.jsonl"
    path.write_text('{"context": "cut sho\n[]\n')
    assert ada.server.sync(retry=True).refused == ()
    assert "damaged line" in ada.warnings()[0]
    assert "cut sho" in path.read_text()
    ada.server.discard_refused()
    assert ada.warnings() == ()


def test_a_move_that_needs_the_server_does_not_happen_offline(crew):
    ada = crew.laptop("ada")
    saved = ada.capture("Answer within a day.")
    with crew.offline(), pytest.raises(terragraph.ServerError, match="Nothing was moved"):
        ada.move(saved.id, RULES)
    assert ada.move(saved.id, RULES).old_context == "isolated"


def test_a_move_to_the_server_takes_only_its_own_terms(crew):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    ada.capture("A secret.", concepts=["Client: xylocarp"])
    ada.move(ada.capture("Answer within a day.", concepts=["Client: patron"]).id, RULES)
    bo.server.sync()
    assert bo.retrieve("patron")
    assert "xylocarp" not in repr(crew.dump())


def test_a_move_takes_the_latest_text_and_spares_an_edit_made_meanwhile(crew, monkeypatch):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    shared = ada.move(ada.capture("Answer within a day.").id, RULES).memory.id
    bo.server.sync()
    bo.amend(shared, "Answer within an hour.")
    real = Connection.call

    def edit_before_the_first_push(self, action, **arguments):
        if action == "push":
            monkeypatch.setattr(Connection, "call", real)
            bo.amend(shared, "At once.")
        return real(self, action, **arguments)

    monkeypatch.setattr(Connection, "call", edit_before_the_first_push)
    moved = ada.move(shared, "isolated")
    assert moved.memory.content == "Answer within an hour."
    assert "meanwhile" in moved.warnings[0]
    assert settled(crew, ada, bo) == ["At once."]
    assert ada.server.refused() == ()


def test_forgetting_what_has_moved_meanwhile_is_reported(crew):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    shared = ada.capture("One.", context=RULES).id
    bo.server.sync()
    ada.move(shared, "isolated")
    bo.forget(shared)
    assert "moved to another context" in bo.server.refused()[0].reason


def test_a_forget_erases_a_refused_edit_even_after_access_was_lost_and_regained(crew):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    shared = ada.capture("One.", context=RULES).id
    bo.server.sync()
    with crew.offline():
        bo.amend(shared, "Xylocarp.")
    ada.server.remove_member("crew", "bo")
    assert bo.server.sync().refused
    ada.forget(shared)
    ada.server.set_member("crew", "bo")
    assert bo.server.sync().refused == ()


@pytest.fixture
def signed_in(crew, app):
    """A project that uses the team's context."""
    app.server.login(crew.url, crew.tokens["ada"])
    app.server.use(RULES)
    return app


def test_nothing_private_is_uploaded_unasked_and_a_move_takes_no_history(crew, signed_in, tmp_path):
    signed_in.capture("A private xylocarp.", context="global")
    signed_in.conversation("one").prompt("Remember that xylocarp is secret.")
    draft = signed_in.capture("A draft with xylocarp.").id
    signed_in.amend(draft, "Fit to share.")
    signed_in.export_to(tmp_path / "all.json", context="global")
    assert signed_in.import_from(tmp_path / "all.json", context=RULES).skipped
    signed_in.server.sync()
    assert signed_in.move(draft, RULES).memory.created_by == "ada"
    assert settled(crew, signed_in) == ["Fit to share."]
    assert "xylocarp" not in repr(crew.dump())


def test_a_teams_memory_reaches_neither_a_tracked_briefing_nor_another_folder(signed_in, tmp_path):
    signed_in.move(signed_in.capture("Fit to share.").id, RULES)
    assert "Fit to share" not in signed_in.emit().briefing.text
    assert terragraph.open(folder=tmp_path).count(search="fit") == 0


def test_a_memory_that_is_moved_back_to_the_project_leaves_the_server(crew, signed_in):
    shared = signed_in.move(signed_in.capture("Fit to share.").id, RULES).memory
    assert signed_in.move(shared.id, "project").memory.context == "project"
    assert settled(crew, signed_in) == []


def test_forgetting_a_private_memory_spares_the_teams_of_the_same_id(crew, tmp_path):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    rows = write_rows(tmp_path / "rows", [{"id": "same", "content": "One."}])
    ada.import_from(rows)
    bo.import_from(rows, context=RULES)
    ada.server.sync()
    with pytest.raises(terragraph.MemoryNotFoundError, match="rules:same or isolated:same"):
        ada.forget("same")
    assert ada.forget("isolated:same").context == "isolated"
    assert settled(crew, ada, bo) == ["One."]


def test_two_who_import_one_file_make_one_memory_and_a_clash_is_refused(crew, tmp_path):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    for laptop, text in ((ada, "Ada's."), (bo, "Bo's.")):
        rows = [{"id": "same", "content": "Same."}, {"id": "clash", "content": text}]
        laptop.import_from(write_rows(tmp_path / "rows", rows), context=RULES)
    assert settled(crew, ada, bo) == ["Ada's.", "Same."]
    assert len(bo.history("same")) == 1
    assert [each.change for each in bo.server.sync().refused] == ["Bo's."]


@pytest.mark.parametrize("step", [(Connection, "call"), (Position, "write"), (Outbox, "remove")])
def test_a_sync_that_is_cut_short_at_any_step_loses_and_repeats_nothing(
    crew, monkeypatch, answers, step
):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    # Texts so long that each is a batch by itself, and that together they fill two pages.
    wanted = [f"Note {n}.".ljust(850_000) for n in range(6)]
    with crew.offline():
        for laptop, text in zip((ada, bo) * 3, wanted, strict=True):
            laptop.capture(text, context=RULES)
    ada.server.sync()
    assert [action for action, _ in answers].count("push") == 3
    real, countdown = getattr(*step), []

    def fails_in_the_end(self, *arguments, **keywords):
        # A request loses its answer, and a write does not happen.
        result = real(self, *arguments, **keywords) if step[0] is Connection else None
        # The server keeps positions too, in its own threads.
        if threading.current_thread() is threading.main_thread() and not countdown.pop():
            raise KeyboardInterrupt
        return result if step[0] is Connection else real(self, *arguments, **keywords)

    with monkeypatch.context() as patched:
        patched.setattr(*step, fails_in_the_end)
        # The repeated 1 stops the write of the position between two pages.
        for turn, steps in enumerate((0, 1, 2, 1, 3)):
            countdown[:] = [False, *[True] * steps]
            with pytest.raises(KeyboardInterrupt) if turn < 2 else suppress(KeyboardInterrupt):
                bo.server.sync()
    assert any(answer["has_more"] for action, answer in answers if action == "pull")
    assert settled(crew, ada, bo) == wanted
    assert bo.server.sync().refused == ()
    assert [len(rows) for table, rows in crew.dump().items() if table.name == "events"] == [6]


def test_a_sync_with_nothing_new_is_one_request(crew, answers):
    ada, cy = crew.laptop("ada"), crew.laptop("cy")
    ada.capture("Old.", context=RULES)
    cy.server.sync()
    answers.clear()
    cy.server.sync()
    assert len(answers) == 1


def test_a_later_sync_fetches_only_the_news(crew, answers):
    ada, cy = crew.laptop("ada"), crew.laptop("cy")
    ada.capture("Old.", context=RULES)
    cy.server.sync()
    answers.clear()
    ada.capture("New.", context=RULES)
    cy.server.sync()
    assert "New." in str(answers)
    assert "Old." not in str(answers)


@pytest.mark.parametrize("change", ["delete_context", "transfer"])
def test_a_move_to_notes_that_have_gone_or_changed_hands_stays_private(crew, change):
    ada = crew.laptop("ada", "@me/notes")
    private = ada.capture("A private xylocarp.")
    new_owner = {"to": "+crew"} if change == "transfer" else {}
    crew.call("ada", change, context="@me/notes", **new_owner)
    assert ada.move(private.id, "@me/notes").memory.context == "@ada/notes"
    with crew.memory("cy") as memory:
        assert memory.count() == 0


def test_a_move_to_a_context_that_has_gone_moves_nothing(crew):
    ada = crew.laptop("ada", "@me/notes")
    private = ada.capture("A private xylocarp.", context="@me/notes")
    ada.server.use(ada.server.create_context("@me/brief"))
    crew.call("ada", "delete_context", context="@me/brief")
    with pytest.raises(terragraph.InvalidInputError, match="not in view"):
        ada.move(private.id, "@me/brief")
    assert ada.show(private.id).context == "@ada/notes"


def test_a_context_that_starts_with_a_page_of_forgotten_events_is_fetched(crew, answers, tmp_path):
    ada, a_page = crew.laptop("ada"), [f"m{n}" for n in range(5_000)]
    rows = write_rows(tmp_path / "rows", ({"id": each, "content": "A note."} for each in a_page))
    ada.import_from(rows, context=RULES)
    # On a slow machine, the send that follows a change gives up before so many have gone.
    ada.server.sync()
    ada.forget_all(a_page)
    ada.capture("Kept.", context=RULES)
    ada.server.sync()
    answers.clear()
    assert settled(crew, crew.laptop("cy")) == ["Kept."]
    first_page = next(answer for action, answer in answers if action == "pull")
    assert (first_page["events"], first_page["has_more"]) == ([], True)


def test_a_forget_that_could_not_be_sent_is_made_on_retry(crew):
    bo = crew.laptop("bo")
    secret = bo.capture("Secret.", context=RULES).id
    with crew.offline():
        bo.forget(secret)
        bo.server.logout()
    bo.server.login(crew.url, crew.tokens["bo"])
    assert bo.server.sync(retry=True).refused == ()
    assert settled(crew, bo) == []


def test_a_forget_takes_its_own_terms_out_of_a_concept_that_others_have(crew):
    ada, cy = crew.laptop("ada"), crew.laptop("cy")
    gone = ada.capture("One.", context=RULES, concepts=["Client: xylocarp, patron"]).id
    ada.capture("Two.", context=RULES, concepts=["Client: patron"])
    cy.server.sync()
    ada.forget(gone)
    settled(crew, ada, cy)
    assert texts(cy.retrieve("patron")) == ["Two."]
    assert b"xylocarp" not in all_bytes(crew.folder)


@pytest.mark.parametrize("undone", ["rank", "membership", "transfer"])
def test_what_a_restore_makes_unsendable_is_kept_and_shown_to_nobody(crew, undone):
    crew.add(di=None)
    backup, who, context = crew.dump(), {"rank": "cy", "membership": "di"}.get(undone, "ada"), RULES
    if undone == "transfer":
        context = crew.call("ada", "transfer", context=RULES, to="@me")
    else:
        crew.call("ada", "set_member", team="crew", handle=who, rank="maintainer")
    laptop = crew.laptop(who, context)
    laptop.capture("A xylocarp.", context=context)
    crew.restore(backup)
    kept = [each.change for each in laptop.server.sync().refused]
    with crew.memory(who) as own, crew.memory("bo") as others:
        assert kept + [each.content for each in own.list(context="@me/notes")] == ["A xylocarp."]
        assert others.list() == ()


def test_a_restore_that_lost_a_context_or_a_token_destroys_nothing(crew):
    ada, backup = crew.laptop("ada"), crew.dump()
    ada.server.use(ada.server.create_context("@me/new"))
    ada.move(ada.capture("The only copy.").id, "@me/new")
    crew.add(di="maintainer")
    di = crew.laptop("di")
    di.capture("Di's.", context=RULES)
    crew.restore(backup)
    with pytest.raises(terragraph.LoginError, match="does not know"):
        di.server.sync()
    assert di.count() == 1
    assert ada.server.sync().refused[0].change == "The only copy."
    ada.server.create_context("@me/new")
    assert ada.server.sync(retry=True).refused == ()
    with crew.memory("ada") as memory:
        assert [each.content for each in memory.list()] == ["The only copy."]


@pytest.mark.parametrize("has_synced", [False, True])
def test_after_a_restore_from_backup_authors_send_again_what_was_lost(crew, has_synced):
    ada, bo, cy = map(crew.laptop, ("ada", "bo", "cy"))
    gone = ada.capture("To be forgotten.", context=RULES).id
    settled(crew, ada, bo, cy)
    backup = crew.dump()
    ada.forget(gone)
    bo.capture("After the backup.", context=RULES)
    if has_synced:
        settled(crew, ada, bo, cy)
    crew.restore(backup)
    bo.amend(bo.list(search="after")[0].id, tags=["later"])
    with crew.memory("ada") as memory:
        for text in ("Since.", "Since too.", "And more."):
            memory.capture(text, context=RULES)
    assert settled(crew, cy, ada, bo) == ["After the backup.", "And more.", "Since too.", "Since."]
    assert cy.list(search="after")[0].created_by == "bo"


def test_a_replica_that_is_deleted_or_damaged_is_fetched_again(crew):
    ada, cy = crew.laptop("ada"), crew.laptop("cy")
    ada.capture("One.", context=RULES)
    ada.capture("Two.", context=RULES)
    cy.server.sync()
    log = Path(cy.contexts.list()[1].folder, "cli-agent.jsonl")
    log.write_bytes(b"?" + log.read_bytes())
    assert cy.doctor(repair=True).is_healthy
    assert settled(crew, cy) == ["One.", "Two."]
    log.unlink()
    assert settled(crew, cy) == ["One.", "Two."]


def test_the_start_hook_refreshes_in_the_background(crew):
    ada, cy = crew.laptop("ada"), crew.laptop("cy")
    ada.capture("We use pnpm.", context=RULES)
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "one"}).encode()
    subprocess.run([*PROGRAM, "--data", cy.data_folder, "hook"], input=event, capture_output=True)
    deadline = time.monotonic() + 30
    while not cy.count() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert texts(cy.retrieve("package manager")) == ["We use pnpm."]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://memory.example.invalid", "no TLS"),
        ("ftp://127.0.0.1", "no server's address"),
        ("https://ada:secret@127.0.0.1", "no server's address"),
    ],
)
def test_login_refuses_an_unsafe_address_before_sending_anything(memory, monkeypatch, url, cause):
    monkeypatch.setattr(Connection, "call", None)
    with pytest.raises(terragraph.InvalidInputError, match=cause):
        memory.server.login(url, "token")


def test_the_start_hook_answers_while_the_server_does_not(crew):
    ada = crew.laptop("ada")
    ada.capture("We use pnpm.", context=RULES)
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "one"}).encode()
    with crew.offline(), socket.create_server(("127.0.0.1", crew.port)) as silent:
        printed = subprocess.check_output(
            [*PROGRAM, "--data", ada.data_folder, "hook"], input=event
        )
        silent.settimeout(30)
        with silent.accept()[0] as waiting:
            assert waiting.recv(100).startswith(b"POST /api/contexts")
        assert b"We use pnpm." in printed or "out of time" in ada.hook_log()[-1].error


def test_a_redirect_is_not_followed_with_the_token(memory):
    paths = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def do_GET(self):
            self.do_POST()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            with pytest.raises(terragraph.ServerError, match="302"):
                memory.server.login(f"http://127.0.0.1:{server.server_port}", "token")
        finally:
            server.shutdown()
    assert paths == ["/api/me"]
    assert memory.server.current() is None


def test_a_teams_rules_follow_their_file_at_each_import(crew, tmp_path):
    ada, file = crew.laptop("ada"), tmp_path / "AGENTS.md"
    for tool in ("yarn", "pnpm", "yarn"):
        file.write_text(f"- Use {tool} for installs.\n")
        ada.import_from(file, context=RULES)
        ada.server.sync()
    (bo := crew.laptop("bo")).server.sync()
    live = [(each.content, each.edited) for each in bo.list(status="active")]
    assert live == [("Use yarn for installs.", False)]
