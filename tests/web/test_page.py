"""The page in headless Chromium, and its guard over plain HTTP."""

import os

import httpx2
import pytest
from browsing import HOSTILE, PORTS, go, link, page, press, sign_in, tab
from conftest import commit_all, git, texts, write_rows
from playwright.sync_api import expect
from servers import RULES, serving

import terragraph

__all__ = ["link", "page", "tab"]


def test_a_new_memory_is_refused_with_its_text_kept_until_it_is_fit_to_save(page, memory):
    page.get_by_role("link", name="New memory").click()
    page.locator("[name=content]").fill("password=hunter2")
    press(page, "Save", "looks like a password")
    expect(page.locator("[name=content]")).to_have_value("password=hunter2")
    page.locator("[name=content]").fill(f"One\n{HOSTILE}")
    page.get_by_label("Title").fill("<b>Bold</b>")
    press(page, "Save", "Saved.")
    expect(page.locator("article .content")).to_have_text(f"One\n{HOSTILE}")
    (saved,) = memory.list()
    assert (saved.content, saved.title) == (f"One\n{HOSTILE}", "<b>Bold</b>")
    expect(page.locator(".facts")).to_contain_text(f"by {saved.created_by}")


def test_the_token_leaves_the_address(page):
    assert "token" not in page.url


def test_each_switch_changes_the_memory_and_adds_to_its_history(page, memory):
    text = f"One\n{HOSTILE}"
    go(page, f"/memory?id={memory.capture(text, title='<b>Bold</b>').id}")
    press(page, "Star", "Starred")
    press(page, "Pin", "Pinned")
    expect(page.locator(".budget")).to_contain_text(f"{len(HOSTILE) + 15} of 4,000")
    press(page, "Experimental", "Marked")
    press(page, "Enabled", "Disabled")
    (saved,) = memory.list(pinned=True, favourite=True, enabled=False)
    assert saved.experimental
    assert saved.content == text
    expect(page.locator(".history li")).to_have_count(5)


def test_an_edit_keeps_a_change_made_meanwhile_to_another_field(page, memory):
    saved = memory.capture(f"One\n{HOSTILE}")
    go(page, f"/memory?id={saved.id}")
    page.get_by_role("link", name="Edit").click()
    page.locator("[name=content]").fill("Two")
    memory.amend(saved.id, tags=["meanwhile"])
    press(page, "Save", "Saved.")
    assert (memory.show(saved.id).content, memory.show(saved.id).tags) == ("Two", ("meanwhile",))
    expect(page.locator(".history li")).to_have_count(3)


def test_a_memory_is_deleted_from_its_own_page(page, memory):
    go(page, f"/memory?id={memory.capture('One').id}")
    press(page, "Delete", "Deleted")
    assert memory.count() == 0


def test_editing_changes_only_what_was_typed(page, memory):
    saved = memory.capture("\nWindows\r\nlines\0", tags=["a, b", "c"], paths=["*.{js,ts}"])
    go(page, f"/edit?id={saved.id}")
    page.get_by_label("Tags").fill("a, b\nd")
    press(page, "Save", "Saved.")
    assert memory.history(saved.id)[-1].changed == ("tags",)
    assert memory.show(saved.id).tags == ("a, b", "d")


def test_editing_never_hides_anothers_edit(page, memory):
    saved = memory.capture("\nWindows\r\nlines\0")
    go(page, f"/edit?id={saved.id}")
    page.locator("[name=content]").fill("Mine")
    memory.amend(saved.id, "Theirs")
    press(page, "Save", "while you were editing")
    assert memory.show(saved.id).content == "Theirs"


@pytest.fixture
def long_list(page, add):
    rows = [{"id": f"m{n}", "content": f"Note {n}."} for n in range(60)]
    rows[3] |= {"title": "Kübernetes", "item_type": "Decision", "enabled": False}
    add(*rows, {"content": "By a hook.", "source": "hook", "status": "retired"})
    page.reload()


@pytest.mark.usefixtures("long_list")
def test_the_list_is_paged_searched_and_starred_by_keyboard(page):
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pages")).to_contain_text("26 to 50 of 61")
    page.keyboard.press("/")
    page.keyboard.type("KÜBERN\n")
    expect(page.locator(".row")).to_have_count(1)
    for key in ("Escape", "j", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    star = page.get_by_role("button", name="Star", exact=True)
    expect(star).to_have_attribute("aria-pressed", "true")
    expect(star).to_be_focused()


@pytest.mark.usefixtures("long_list")
def test_each_filter_narrows_the_list(page):
    filters = {"Type": "Decision", "Status": "retired", "Source": "hook", "Context": "isolated"}
    for label, value in filters.items():
        go(page, "/")
        page.get_by_role("combobox", name=label).select_option(value)
        expect(page.locator("h1 small")).to_have_text("61" if label == "Context" else "1")
    go(page, "/")
    for shown, count in (("Disabled", "1"), ("Enabled", "60"), ("All", "61")):
        page.locator(".segments").get_by_text(shown).click()
        expect(page.locator("h1 small")).to_have_text(count)


def test_asking_shows_why_a_memory_was_found(page, memory):
    memory.capture(f"We use pnpm. {HOSTILE}")
    go(page, "/ask?q=which+package+manager")
    expect(page.locator(".asked mark")).to_have_text(["package manager"])
    expect(page.locator(".hit mark")).to_have_text(["pnpm"])
    expect(page.locator(".evidence")).to_contain_text("100%Package manager: you said")


def test_a_path_is_refused_as_a_role(page):
    assert go(page, "/ask?q=a&role=/etc").status == 400


def test_the_picture_of_a_large_role_is_readable_and_leads_to_memories(page, add, make_role):
    names = [f"WWWW long concept name number n{n}" for n in range(2_000)]
    make_role("big", {"all.md": "".join(f"# {name}\nsynonyms::\n" for name in names)})
    add(*({"content": f"{names[n % 50]}, {names[n * 7 % 41]}, {names[n]}"} for n in range(2_000)))
    for width in (1_200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        go(page, "/graph?role=big")
        labels = page.locator(".picture text:visible")
        boxes = [each.bounding_box() for each in labels.all()]
        assert len(boxes) == 32
        assert min(box["height"] for box in boxes) >= 12
        assert not any(overlap(one, other) for one in boxes for other in boxes if one is not other)
    labels.first.click()
    expect(page.locator(".row")).to_have_count(25)
    first = page.locator("h1").inner_text()
    labels.nth(1).click()
    expect(page.locator("h1")).not_to_have_text(first)


def overlap(one, other):
    sides = (("x", "width"), ("y", "height"))
    return all(one[a] < other[a] + other[b] and other[a] < one[a] + one[b] for a, b in sides)


def test_accepting_a_correction_supersedes_the_memory_shown_beside_it(page, memory):
    old = memory.capture("Staging runs on port 6001.")
    conversation = memory.conversation("one")
    conversation.prompt("Actually staging moved to port 7001.")
    conversation.turn_ended()
    go(page, "/review")
    expect(page.locator("form.card")).to_contain_text(old.content)
    press(page, "Accept", "Accepted")
    assert [hit.memory.supersedes for hit in memory.retrieve("staging port")] == [old.id]


def test_a_proposal_is_rejected_or_reworded_and_accepted(page, memory):
    bad, good = (memory.capture(t, status="proposed", source="auto").id for t in ("Bad.", HOSTILE))
    go(page, "/review")
    page.get_by_label("Proposed text").first.fill("Reworded.")
    page.get_by_role("button", name="Reject").last.dblclick(delay=300)
    expect(page.locator("#toast")).to_contain_text("Rejected")
    press(page, "Accept", "Accepted")
    assert memory.show(good).content == "Reworded."
    assert bad not in memory.export("jsonl")


def test_an_overdue_commitment_is_resolved(page, memory):
    promise = memory.capture("Send it.", due="2020-01-01").id
    go(page, "/commitments")
    expect(page.locator(".row")).to_contain_text("overdue")
    page.get_by_label("How it ended").fill("Sent.")
    press(page, "Resolve", "Resolved")
    assert memory.show(promise).resolution == "Sent."


def test_several_memories_are_changed_at_once(page, memory, add):
    add(*({"content": f"Note {n}."} for n in range(3)))
    page.reload()
    for at in (0, 2):
        page.get_by_label("Select", exact=True).nth(at).check()
    press(page, "Disable", "Disabled 2 memories")
    assert [each.content for each in memory.list(enabled=True)] == ["Note 1."]
    page.get_by_label("Select", exact=True).first.check()
    press(page, "Select all")
    press(page, "Delete", "Deleted 3 memories")
    assert memory.count() == 0


def test_every_view_keeps_text_as_text_and_fits_a_phone(page, add, memory):
    fields = dict.fromkeys(("title", "descriptor", "created_by", "provenance"), HOSTILE)
    text = f"pnpm {HOSTILE} {'W' * 200}"
    add(
        {"id": HOSTILE, "content": text, "tags": [HOSTILE], **fields},
        {"content": text + "1", "status": "proposed"},
        {"content": text + "2", "item_type": "Commitment"},
    )
    memory.roles.teach(None, HOSTILE, ["pnpm", "W" * 200])
    page.set_viewport_size({"width": 340, "height": 700})
    asked = str(httpx2.QueryParams(id=HOSTILE, q=f"pnpm {HOSTILE}", search="onerror"))
    views = ["/", "/memory", "/edit", "/ask", "/graph", "/review", "/commitments"]
    for path in [*(f"{view}?{asked}" for view in views), f"/graph?concept={'W' * 200}"]:
        assert go(page, path).ok
        assert "&lt;script&gt;" in page.content()
        assert page.locator("main img, main script").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path


def test_the_page_has_a_light_and_a_dark_theme(page):
    grounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(grounds) == 2


def test_another_site_cannot_use_the_browsers_session(page, memory, link, tmp_path):
    saved, own = memory.capture("Keep me.").id, link.partition("/?")[0]
    form = f"<form method=post action={own}/delete><input name=id value={saved}><button>Go</button>"
    page.route(
        "http://127.0.0.1:1111/", lambda route: route.fulfill(body=form, content_type="text/html")
    )
    page.goto("http://127.0.0.1:1111/")
    page.get_by_role("button").click()
    expect(page.locator("body")).to_contain_text("other sites are refused")
    assert memory.count() == 1


def test_the_guard_refuses_strangers_foreign_hosts_and_other_sites(link, memory):
    saved, own = memory.capture("Keep me.").id, link.partition("/?")[0]
    http = httpx2.Client(base_url=own, trust_env=False)
    assert [http.get(path).status_code for path in ("/", "/export", "/?token=wrong")] == [401] * 3
    assert "Keep me." in http.get(link, follow_redirects=True).text
    for headers in (
        {"Host": "rebound.example.invalid"},
        {"Host": "127.0.0.1.example.invalid"},
        {"Origin": "https://example.invalid"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ):
        assert http.get("/", headers=headers).status_code == 403
        refused = http.post("/delete", data={"id": saved}, headers={"Origin": own, **headers})
        assert refused.status_code == 403
    assert http.post("/delete", data={"id": saved}).status_code == 403
    assert memory.count() == 1
    assert http.post("/api/me", headers={"Origin": own}).status_code == 404


@pytest.fixture
def admin(tab, server):
    sign_in(tab, server, server.tokens["root"])
    return tab


def test_a_user_made_on_the_page_signs_in_with_the_token_that_it_shows(admin, server):
    go(admin, "/users")
    admin.get_by_label("New user's handle").fill("sam")
    press(admin, "Create")
    token = admin.locator(".secret").inner_text()
    go(admin, "/account")
    press(admin, "Sign out")
    expect(admin.get_by_label("Token")).to_be_visible()
    sign_in(admin, server, token)
    expect(admin.locator("h1")).to_contain_text("@sam")


def test_a_team_gets_a_member_and_a_context_on_the_page(admin, server):
    server.add(sam=None)
    go(admin, "/teams")
    admin.get_by_label("Name").fill("crew")
    press(admin, "Create", "You created the team +crew")
    admin.get_by_label("New member's handle").fill("sam")
    press(admin, "Add")
    press(admin, "Confirm")
    expect(admin.locator(".lines")).to_contain_text("@sam member")
    go(admin, "/contexts")
    admin.get_by_label("Owner").select_option("+crew")
    admin.get_by_label("Name").fill("rules")
    press(admin, "Create", f"You created {RULES}")
    assert RULES in [each.name for each in server.call("sam", "contexts")]


def test_a_contexts_role_is_edited_on_the_page_and_a_faulty_one_is_refused(tab, crew):
    sign_in(tab, crew, crew.tokens["ada"])
    go(tab, "/contexts")
    tab.get_by_label(RULES).get_by_role("link", name="Its role").click()
    tab.get_by_label("Taught by people").fill("# Heron\nsynonyms:: wader")
    press(tab, "Save", "Saved 1 concept")
    tab.get_by_label("Taught by people").fill("Heron: wader")
    press(tab, "Save", "has no concept")
    with crew.memory("ada") as owner, crew.memory("cy") as member:
        owner.capture("A heron.", context=RULES)
        assert texts(member.retrieve("wader")) == ["A heron."]


def test_a_file_is_imported_into_a_teams_context(tab, crew, tmp_path):
    sign_in(tab, crew, crew.tokens["ada"])
    go(tab, "/files")
    rows = write_rows(tmp_path / "rows", [{"content": f"A heron {HOSTILE}"}])
    tab.get_by_label("File").set_input_files(rows)
    tab.get_by_label("Into").select_option(RULES)
    press(tab, "Import", "Imported 1 memory")
    with crew.memory("cy") as member:
        assert [(each.context, each.created_by) for each in member.list()] == [(RULES, "ada")]


def test_a_member_finds_a_teams_memory_and_its_author_but_cannot_edit_it(tab, crew):
    with crew.memory("ada") as owner:
        owner.capture(f"A heron {HOSTILE}", context=RULES)
        owner.roles.teach(RULES, "Heron", ["wader"])
    sign_in(tab, crew, crew.tokens["cy"])
    go(tab, "/ask?q=wader")
    tab.locator(".hit .text").click()
    expect(tab.locator(".facts")).to_contain_text("by ada")
    expect(tab.get_by_role("link", name="Edit")).to_have_count(0)


def test_without_javascript_deleting_still_needs_a_confirmation(browser, link, memory):
    saved = memory.capture("Kept until confirmed.")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(link)
        go(page, f"/memory?id={saved.id}")
        page.get_by_role("button", name="Delete").click()
        assert memory.count() == 1
        page.locator("form[action='/delete'] input[type=checkbox]").check()
        with page.expect_navigation():
            page.get_by_role("button", name="Delete").click()
    assert memory.count() == 0


def test_an_uploaded_export_returns_to_the_contexts_that_it_came_from(
    tab, app, tmp_path, monkeypatch
):
    for context in ("global", "project"):
        app.capture(context, context=context)
    app.export_to(tmp_path / "all.json")
    monkeypatch.setenv("HOME", str(tmp_path / "new-home"))
    with serving() as (_, url):
        tab.goto(url)
        go(tab, "/files")
        assert "terragraph backup FILE" in tab.content()
        tab.locator("[name=file]").set_input_files(tmp_path / "all.json")
        press(tab, "Import", "Imported 2 memories")
    assert {m.content: m.context for m in terragraph.open().list()} == {
        "global": "global",
        "project": "project",
    }


@pytest.mark.parametrize(
    ("button", "says", "statuses"),
    [
        ("Keep only the older", "Retired", ["active", "retired"]),
        ("Keep only the newer", "Retired", ["retired", "active"]),
        ("Supersede the older", "Superseded", ["superseded", "active"]),
        ("Keep both", "Kept", ["active", "active"]),
    ],
)
def test_a_pair_is_settled(tab, memory, root, button, says, statuses):
    saved = [memory.capture(text) for text in PORTS]
    with serving(data=root) as (_, url):
        tab.goto(url)
        go(tab, "/review")
        expect(tab.locator(".rivals .text")).to_have_text(PORTS)
        press(tab, button, says)
        expect(tab.locator(".empty")).to_be_visible()
    assert [memory.show(each.id).status for each in saved] == statuses


@pytest.mark.parametrize(("button", "says"), [("Keep", "Kept"), ("Retire", "Retired")])
def test_a_memory_that_names_what_is_gone_is_settled(tab, app, tmp_path, button, says):
    (tmp_path / "app" / "deploy.sh").write_text("echo")
    commit_all(".")
    os.remove("deploy.sh")
    app.capture("Run deploy.sh.")
    with serving() as (_, url):
        tab.goto(url)
        go(tab, "/review")
        expect(tab.locator(".outdated")).to_contain_text("`deploy.sh`, which is gone")
        press(tab, button, says)
        expect(tab.locator(".empty")).to_be_visible()


def test_a_servers_page_offers_pairs_and_never_reads_its_own_disk(tab, crew, tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "deploy.sh").write_text("echo")
    git(tmp_path, "add", "deploy.sh")
    git(tmp_path, "commit", "-qm", "Add")
    os.remove(tmp_path / "deploy.sh")
    with crew.memory("ada") as ada:
        for text in (*PORTS, "Run deploy.sh."):
            ada.capture(text, context=RULES)
    tab.goto(crew.url)
    tab.locator("[name=token]").fill(crew.tokens["cy"])
    press(tab, "Sign in")
    tab.get_by_role("link", name="Review").click()
    expect(tab.locator(".rivals button")).to_have_text(["Keep both"])
    expect(tab.locator(".outdated")).to_have_count(0)
    press(tab, "Keep both", "Kept")
    expect(tab.locator(".empty")).to_be_visible()
    with crew.memory("ada") as ada:
        assert len(ada.review().pairs) == 1
