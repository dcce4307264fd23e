"""Signing in, and the pages for a server's contexts, teams and users, in Chromium."""

import pytest
from playwright.sync_api import expect
from servers import RULES


@pytest.fixture
def database_url(tmp_path):
    """The pages are the same on either database."""
    return f"sqlite:///{tmp_path}/team.db"


@pytest.fixture
def window(browser, crew):
    """Its tabs share their cookies."""
    expect.set_options(timeout=20_000)
    with browser.new_context(base_url=crew.url) as context:
        yield context


@pytest.fixture
def visit(window, crew):
    def signed_in(who, path):
        tab = window.new_page()
        tab.goto(f"/sign-in?back={path}")
        sign_in(tab, crew.tokens[who])
        return tab

    return signed_in


def sign_in(tab, token):
    tab.get_by_label("Token").fill(token)
    with tab.expect_navigation():
        press(tab, "Sign in")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def card(tab, name):
    return tab.get_by_role("region", name=name, exact=True)


def row(place, text):
    return place.get_by_role("listitem").filter(has_text=text)


def asks(tab, question, *sentences):
    expect(tab.locator("h1")).to_have_text(question)
    for sentence in sentences:
        expect(tab.get_by_role("form", name="Confirm")).to_contain_text(sentence)


def confirm(tab, notice):
    press(tab, "Confirm")
    expect(tab.locator("#toast")).to_have_text(notice)


def test_a_mistyped_token_and_a_reload_keep_the_destination(window, crew):
    tab = window.new_page()
    tab.goto("/ask?q=heron&weak=on")
    sign_in(tab, "mistyped")
    expect(tab.locator("#failure")).to_contain_text("does not know this token")
    assert tab.goto(tab.url).status == 200
    sign_in(tab, "mistyped again")
    sign_in(tab, crew.tokens["cy"])
    assert tab.url == f"{crew.url}/ask?q=heron&weak=on"


@pytest.mark.parametrize("back", ["", "//example.invalid", "/sign-in", "/do/share"])
def test_signing_in_with_no_fit_destination_leads_to_the_memories(visit, crew, back):
    tab = visit("cy", back)
    expect(tab.locator("h1")).to_contain_text("Memories")
    assert tab.url == f"{crew.url}/"


def test_a_form_left_open_is_not_saved_as_the_next_user(visit, crew):
    first = visit("ada", "/new")
    first.locator("[name=content]").fill("Ada's secret.")
    visit("bo", "/")
    press(first, "Save")
    expect(first.locator("#toast")).to_contain_text("opened by @ada, but @bo is signed in")
    expect(first.locator("[name=content]")).to_have_value("Ada's secret.")
    assert "secret" not in repr(crew.dump())
    visit("ada", "/")
    press(first, "Save")
    expect(first.locator("article .content")).to_have_text("Ada's secret.")


def test_every_form_that_posts_names_its_user(visit, crew):
    with crew.memory("ada") as memory:
        saved = memory.capture('<form method="post">', context=RULES)
    crew.call("root", "set_user", handle="ada", admin=True)
    tab = visit("ada", "/")
    for path in ("/", f"/edit?id={saved.id}", "/files", "/contexts", "/teams", "/users"):
        tab.goto(path)
        named = tab.eval_on_selector_all(
            "form", "all => all.map(f => [f.method, f.shown_to?.value])"
        )
        assert {user for method, user in named if method == "post"} == {"ada"}, path
    tab.goto(f"/memory?id={saved.id}")
    expect(tab.locator("article .content")).to_have_text(saved.content)


def test_without_javascript_a_change_is_confirmed_and_an_ended_session_keeps_the_place(
    browser, crew
):
    with browser.new_context(base_url=crew.url, java_script_enabled=False) as window:
        tab = window.new_page()
        tab.goto("/teams")
        sign_in(tab, crew.tokens["ada"])
        window.clear_cookies()
        press(row(tab, "@cy"), "Remove")
        expect(tab.locator("#failure")).to_contain_text("nothing was saved")
        sign_in(tab, crew.tokens["ada"])
        press(row(tab, "@cy"), "Remove")
        press(tab, "Confirm")
        expect(tab.locator("#notice")).to_have_text("You removed @cy from +crew.")


def test_revoking_ones_last_token_is_warned_of_and_ends_at_the_sign_in(visit):
    tab = visit("cy", "/account")
    expect(row(tab, "first token")).to_contain_text("signed in here last token")
    press(tab, "Revoke")
    expect(tab.locator("main")).to_contain_text("It is the last token. You will be locked out")
    press(tab, "Confirm")
    expect(tab.locator("#failure")).to_contain_text("You revoked the token")
    expect(tab.locator("#toast")).to_be_empty()


def test_revoking_a_spare_token_keeps_the_session(visit, crew):
    spare = crew.call("cy", "create_token", label="spare")
    tab = visit("cy", "/account")
    expect(row(tab, "signed in here")).to_contain_text("first token")
    expect(row(tab, "last token")).to_have_count(0)
    press(row(tab, "spare"), "Revoke")
    confirm(tab, f"You revoked the token {spare.id} of @cy.")


def test_an_administrator_demotes_herself_and_sees_the_new_state(visit, crew):
    crew.call("root", "set_user", handle="ada", admin=True)
    tab = visit("ada", "/users")
    press(card(tab, "@ada"), "Demote")
    asks(tab, "Demote @ada from server administrator?", "Only another administrator can undo")
    confirm(tab, "You demoted @ada from server administrator.")
    expect(tab.get_by_role("link", name="Users")).to_have_count(0)


def test_an_administrator_disables_herself_and_is_then_shown_as_disabled(visit, crew):
    crew.call("root", "set_user", handle="ada", admin=True)
    tab = visit("ada", "/users")
    press(card(tab, "@ada"), "Disable")
    asks(tab, "Disable @ada?", "You will be signed out", "+crew will have no owner who can sign in")
    press(tab, "Confirm")
    expect(tab.locator("#failure")).to_contain_text("You disabled your own account")
    tab = visit("root", "/teams")
    expect(row(tab, "@ada")).to_contain_text("disabled")
    expect(card(tab, "+crew")).to_contain_text("No owner of this team can sign in")
    tab.goto("/users")
    press(card(tab, "@ada"), "Enable")
    asks(tab, "Enable @ada?", f"@ada will be able to read, write to and administer {RULES}.")


def test_sharing_names_who_gains_and_asks_again_if_that_changes(visit, crew):
    tab = visit("ada", "/contexts")
    card(tab, "@ada/notes").get_by_label("Share with").select_option("+crew")
    press(tab, "Share")
    asks(tab, "Share @ada/notes with +crew?", "@bo and @cy will be able to read @ada/notes.")
    crew.add(dee="member")
    press(tab, "Confirm")
    asks(tab, "Share @ada/notes with +crew?", "@bo, @cy and @dee will be able to read")
    assert len(crew.call("dee", "contexts")) == 2
    confirm(tab, "You shared @ada/notes with +crew.")
    assert len(crew.call("dee", "contexts")) == 3


def test_a_transfer_has_no_default_names_its_recipient_and_can_be_cancelled(visit, crew):
    tab, before = visit("ada", "/contexts"), crew.dump()
    expect(card(tab, RULES).get_by_label("Transfer to")).to_have_value("")
    card(tab, RULES).get_by_label("Transfer to").select_option("@ada")
    press(card(tab, RULES), "Transfer")
    losses = "@bo will no longer be able to read and write to", "@cy will no longer be able to read"
    asks(tab, f"Transfer {RULES} to @ada?", *losses, "Its name becomes @ada/rules.")
    tab.get_by_role("link", name="Cancel").click()
    expect(card(tab, RULES)).to_be_visible()
    assert crew.dump() == before


def test_adding_someone_again_keeps_their_rank_and_a_change_of_rank_is_confirmed(visit):
    tab = visit("ada", "/teams")
    tab.get_by_label("New member's handle").fill("bo")
    press(tab, "Add")
    expect(tab.locator("#toast")).to_contain_text("@bo is already in +crew as maintainer.")
    expect(tab.get_by_label("Rank of @bo")).to_have_value("maintainer")
    tab.get_by_label("Rank of @bo").select_option("member")
    press(row(tab, "@bo"), "Change")
    change = "the rank of @bo in +crew from maintainer to member"
    asks(tab, f"Change {change}?", f"@bo will no longer be able to write to {RULES}.")
    confirm(tab, f"You changed {change}.")


def test_a_member_offers_a_context_which_is_accepted_and_goes_when_she_does(visit):
    tab = visit("cy", "/contexts")
    expect(tab.locator("main")).to_contain_text("its owners and admins decide")
    tab.get_by_label("Offer to").select_option("+crew")
    press(tab, "Offer to share")
    asks(tab, "Offer to share @cy/notes with +crew?", "@ada and @bo will be able to read")
    confirm(tab, "You offered to share @cy/notes with +crew.")
    tab = visit("ada", "/teams")
    press(row(tab, "@cy offers to share"), "Accept")
    press(tab, "Confirm")
    expect(card(tab, "+crew").locator(".about")).to_contain_text("@cy/notes")
    press(row(tab, "@cy"), "Remove")
    asks(
        tab,
        "Remove @cy from +crew?",
        "This will also stop sharing @cy/notes with +crew.",
        f"@cy will no longer be able to read {RULES}.",
        "@ada (you) and @bo will no longer be able to read @cy/notes.",
    )


def test_an_offer_to_transfer_says_what_its_maker_loses_and_can_be_withdrawn(visit):
    tab = visit("cy", "/contexts")
    tab.get_by_label("Offer to").select_option("+crew")
    press(tab, "Offer to transfer")
    loss = "@cy (you) will no longer be able to write to and administer @cy/notes."
    asks(tab, "Offer to transfer @cy/notes to +crew?", loss)
    press(tab, "Confirm")
    press(tab, "Withdraw")
    expect(tab.locator("#toast")).to_contain_text("You withdrew the offer")


def test_an_administrator_manages_the_contexts_of_a_team_that_she_is_not_in(visit, crew):
    crew.call("root", "share", context="@cy/notes", team="crew")
    tab = visit("root", "/contexts")
    expect(card(tab, RULES)).to_contain_text("cannot read it")
    expect(tab.locator("main")).not_to_contain_text("@bo/notes")
    press(card(tab, "@cy/notes"), "Stop sharing")
    confirm(tab, "You stopped sharing @cy/notes with +crew.")
    card(tab, RULES).get_by_role("link", name="Share, transfer or delete it").click()
    press(card(tab, RULES), "Delete")
    asks(tab, f"Delete {RULES}?", "@cy will no longer be able to read", "There is no way back.")


def test_a_manager_pages_through_the_audit_log(visit, crew):
    for rank in ("admin", "member") * 13:
        crew.call("ada", "set_member", team="crew", handle="cy", rank=rank)
    with crew.memory("bo") as memory:
        gone = memory.forget(memory.capture("A heron.", context=RULES).id)
    tab = visit("ada", "/teams")
    tab.get_by_role("link", name="Its audit log").click()
    expect(row(tab, f"@bo deleted 1 memory from {RULES}.")).to_contain_text(gone.id)
    tab.get_by_role("link", name="Older").click()
    expect(tab.locator(".rows > li")).to_have_count(6)
    expect(tab.locator(".rows > li").last).to_contain_text("@root created the team +crew")


def test_long_names_fit_a_phone(visit, crew):
    long = "w" * 60
    crew.add(**{long: "member"})
    crew.call("root", "create_team", team=long, owner="ada")
    crew.call(long, "create_context", context=f"@me/{long}")
    crew.call(long, "offer", context=f"@me/{long}", team="crew")
    tab = visit("root", "/")
    tab.set_viewport_size({"width": 360, "height": 700})
    for path in ("/audit", "/users", "/contexts", "/teams"):
        tab.goto(path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
    press(tab, "Accept")
    expect(tab.locator("h1")).to_contain_text("Accept the offer")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
