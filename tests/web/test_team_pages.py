"""On a team server, the page offers only what the user can do, and says whom a change reaches."""

import pytest
from browsing import go, press, sign_in, tab
from conftest import texts
from playwright.sync_api import expect
from servers import RULES, serving

from terragraph import AccessError

__all__ = ["tab"]

OF_RULES = "/?context=%2Bcrew/rules"
RULE_FILES = {
    "CLAUDE.md": "- Water the ferns daily.\n- Never feed the heron.\n",
    "rules.jsonl": '{"content": "Water the ferns."}\n{"id": "b", "content": "Feed no heron."}\n',
}


@pytest.fixture
def ada(tab, crew):
    sign_in(tab, crew, crew.tokens["ada"])
    return tab


def upload(page, name, context, says, *, again=False):
    go(page, "/files")
    file = {"name": name, "mimeType": "text/plain", "buffer": RULE_FILES[name].encode()}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_label("Into").select_option(context)
    page.get_by_label("Also bring back").set_checked(again)
    press(page, "Import", says)


@pytest.mark.parametrize("name", RULE_FILES)
@pytest.mark.parametrize("is_deleted", [False, True])
def test_private_copies_do_not_keep_an_import_from_the_team(ada, crew, name, is_deleted):
    upload(ada, name, "@ada/notes", "Imported 2 memories")
    with crew.memory("ada") as own:
        own.forget_all([each.address for each in own.list() if is_deleted])
    upload(ada, name, RULES, "Imported 2 memories")
    upload(ada, name, RULES, "Already there: 2")
    with crew.memory("cy") as member:
        assert member.count(context=RULES) == 2


def test_deleted_rules_come_back_only_on_request(ada, crew):
    upload(ada, "CLAUDE.md", RULES, "Imported 2 memories")
    with crew.memory("ada") as own:
        own.forget_all([each.address for each in own.list()])
    upload(ada, "CLAUDE.md", RULES, "deleted earlier: 2")
    upload(ada, "CLAUDE.md", RULES, "Imported 2 memories", again=True)


def test_a_new_memory_goes_into_the_context_whose_list_was_open(ada, crew):
    go(ada, OF_RULES)
    expect(ada.locator(".empty")).to_contain_text(f"Nothing is remembered in {RULES} yet")
    ada.get_by_role("link", name="New memory").click()
    ada.locator("[name=content]").fill("For the team.")
    press(ada, "Save", "Saved.")
    with crew.memory("cy") as member:
        assert [each.content for each in member.list()] == ["For the team."]


def test_memories_of_two_contexts_are_disabled_together_or_not_at_all(crew):
    with crew.memory("ada") as ada:
        ids = [ada.capture("One.").id, ada.capture("Two.", context=RULES).id]
        ada.amend_all(ids, enabled=False)
        assert ada.count(enabled=False) == 2
    with crew.memory("cy") as member:
        own = member.capture("Hers.").id
        with pytest.raises(AccessError):
            member.amend_all([own, ids[1]], favourite=True)
        assert member.count(favourite=True) == 0


def test_a_move_first_names_who_gains_and_who_loses(ada, crew):
    with crew.memory("ada") as own:
        own.capture("One.")
        own.capture("Two.")
    go(ada, "/")
    ada.get_by_label("Select", exact=True).first.check()
    press(ada, "Select all")
    ada.get_by_label("Move to").select_option(RULES)
    press(ada, "Move…")
    expect(ada.locator(".gaining")).to_have_text("+crew: @bo, @cy")
    expect(ada.locator(".losing")).to_have_text("Nobody")
    with crew.memory("cy") as member:
        assert member.count() == 0
    press(ada, "Move", f"Moved 2 memories to {RULES}")
    ada.locator(".row .text").first.click()
    press(ada, "Move…")
    expect(ada.locator(".losing")).to_have_text("+crew: @bo, @cy")
    press(ada, "Move", "Moved 1 memory to @ada/notes")


def test_a_move_from_ones_own_page_says_that_the_text_leaves_the_machine(tab, crew):
    with crew.laptop("bo") as laptop:
        saved = laptop.capture("One.")
    with serving(data=crew.folder / "bo") as (_, url):
        tab.goto(url)
        go(tab, f"/memory?id={saved.id}")
        press(tab, "Move…")
        expect(tab.locator(".gaining p")).to_contain_text(["+crew: @ada, @cy", "Any other team"])
        expect(tab.locator("main")).to_contain_text("leaves this machine")


def test_a_member_is_offered_no_form_and_no_count_that_she_cannot_act_on(tab, crew):
    with crew.memory("ada") as owner:
        saved = owner.capture("Perhaps.", context=RULES, status="proposed")
    sign_in(tab, crew, crew.tokens["cy"])
    for path in (f"/edit?id={saved.id}", f"/new{OF_RULES[1:]}"):
        assert go(tab, path).status == 403
        expect(tab.locator("#failure")).to_contain_text("but not write to it")
    go(tab, OF_RULES)
    expect(tab.get_by_role("link", name="New memory")).to_have_count(0)
    tab.get_by_role("link", name="Review", exact=True).click()
    expect(tab.locator(".empty")).to_contain_text("Nothing is waiting")
    assert go(tab, "/activity").status == 404


def test_what_was_taught_to_a_teams_role_is_listed_and_removed(ada, crew):
    with crew.memory("ada") as own:
        own.capture("A heron.", context=RULES)
        own.roles.teach(RULES, "Heron", ["zorbat"])
    go(ada, "/teach?q=quuxle&word=0&concept=Heron")
    expect(ada.locator("[data-preview]")).to_contain_text(f"everyone who reads {RULES}")
    press(ada, "Teach", "Heron now has: quuxle")
    ada.get_by_role("link", name="What was taught").click()
    press(ada, "Remove zorbat", "Removed: zorbat")
    with crew.memory("cy") as member:
        assert [texts(member.retrieve(each)) for each in ("zorbat", "quuxle")] == [[], ["A heron."]]
    press(ada, "Remove", "Removed: Heron")
    expect(ada.locator(".empty")).to_contain_text("Nothing has been taught")


def test_the_longest_names_fit_a_phone(tab, server):
    user, team, name = ("w" * 59 + end for end in "123")
    context = f"+{team}/{name}"
    server.tokens[user] = server.call("root", "create_user", handle=user, admin=True).secret
    server.call(user, "create_team", team=team)
    for each in (context, f"@me/{name}"):
        server.call(user, "create_context", context=each)
    server.call(user, "share", context=f"@me/{name}", team=team)
    with server.memory(user) as own:
        saved = own.capture("A heron.", context=context, pinned=True, due="2031-01-01")
        own.capture("Perhaps.", context=context, status="proposed")
        own.roles.teach(context, "Heron", [name])
    tab.set_viewport_size({"width": 340, "height": 700})
    sign_in(tab, server, server.tokens[user])
    asked = f"?id={saved.id}&to=@{user}/{name}&context=%2B{context[1:]}&q={name}"
    views = "/ /memory /edit /new /move /ask /teach /taught /graph /review /commitments /files"
    for view in (*views.split(), "/contexts", "/role", "/teams", "/users", "/account"):
        assert go(tab, f"{view}{asked}&word=0&concept=Heron").ok, view
        for box in tab.locator("[form=many]").all():
            box.check()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 340, view


def test_a_move_is_asked_about_again_if_the_readers_or_the_text_have_changed(ada, crew):
    with crew.memory("ada") as own:
        saved = own.capture("One.")
    go(ada, f"/move?id={saved.id}&to=%2Bcrew/rules")
    crew.add(dee="member")
    crew.call("root", "set_user", handle="bo", disabled=True)
    press(ada, "Move")
    expect(ada.locator(".gaining")).to_have_text("+crew: @cy, @dee")
    expect(ada.locator(".warning")).to_contain_text("nothing was done")
    with crew.memory("ada") as own:
        own.amend(saved.id, "For my eyes only.")
    press(ada, "Move")
    expect(ada.locator(".lines")).to_have_text("For my eyes only.")
    with crew.memory("cy") as member:
        assert member.count() == 0
    press(ada, "Move", "Moved 1 memory")


def test_a_wording_for_a_private_memory_is_not_taught_to_the_team_unasked(ada, crew):
    with crew.memory("ada") as own:
        own.capture("A heron.", context=RULES)
        own.capture("My interview is on Monday.")
    go(ada, "/teach?q=zorbat&word=0&concept=interview")
    expect(ada.locator("[data-preview]")).to_contain_text("everyone who reads @ada/notes")
    ada.get_by_label("A heron").click()
    expect(ada.locator("[data-preview]")).to_contain_text(f"everyone who reads {RULES}")
    ada.get_by_label("My interview").click()
    expect(ada.locator("[data-preview]")).to_contain_text("everyone who reads @ada/notes")
    press(ada, "Teach", "It leads to the memory")
    assert crew.call("cy", "role", context=RULES)["authored"] == ""


def test_a_manager_sees_from_every_view_that_an_offer_waits(ada, crew):
    crew.call("cy", "offer", context="@me/notes", team="crew")
    go(ada, "/")
    ada.get_by_role("link", name="Teams 1").click()
    press(ada, "Decline", "You declined")
    expect(ada.get_by_role("link", name="Teams", exact=True)).to_be_visible()


def test_a_member_is_told_what_she_can_do_about_a_teams_contradiction(tab, crew):
    with crew.memory("ada") as owner:
        for port in (6001, 7001):
            owner.capture(f"Staging listens on port {port}.", context=RULES)
    sign_in(tab, crew, crew.tokens["cy"])
    go(tab, "/review")
    expect(tab.locator(".rivals")).to_contain_text("for you alone")
    press(tab, "Keep both", "Kept")
    for who, pairs in (("cy", 0), ("ada", 1)):
        with crew.memory(who) as theirs:
            assert len(theirs.review().pairs) == pairs
