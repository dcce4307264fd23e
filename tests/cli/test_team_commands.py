import json
import subprocess

import pytest
from conftest import PROGRAM, all_bytes, shown_on_terminal
from servers import RULES, serving

import terragraph


@pytest.fixture
def says(run, tmp_path):
    """Run a command that must succeed on somebody's laptop."""

    def output(who, line):
        reply = run("--data", tmp_path / who, *line.split())
        assert reply.code == 0, reply.err
        return reply.out

    return output


@pytest.fixture
def team(server, says):
    """`root` owns `+crew`, and `sam` is a member. Both are logged in."""
    says("root", f"login {server.url} --token {server.tokens['root']}")
    says("sam", f"login {server.url} --token {says('root', 'user add sam')}")
    says("root", "team create crew")
    says("root", "team add crew sam")


def test_the_first_administrator_logs_in_by_a_pipe_and_out_leaving_no_token(
    says, tmp_path, database_url
):
    token = says("ada", f"user appoint ada --database {database_url}").strip()
    with serving("--database", database_url, data=tmp_path / "server") as (_, url):
        command = [*PROGRAM, "--data", tmp_path / "ada", "login", url]
        assert b"as @ada" in subprocess.check_output(command, input=f"{token}\r\n".encode())
        assert "@ada" in says("ada", "user list")
        assert "Logged out" in says("ada", "logout")
    assert token.encode() not in all_bytes(tmp_path)


def test_a_shared_context_is_read_only_and_goes_when_it_is_unshared(team, says):
    says("root", "context create @me/rules")
    says("root", "context share @me/rules +crew")
    says("root", "context use @me/rules")
    says("root", "memory capture pnpm --context @me/rules")
    assert "received 1" in says("sam", "context use @root/rules")
    assert "@root/rules: you read, shared with +crew" in says("sam", "context list --server")
    assert "read only" in says("sam", "context list")
    says("root", "context unshare @me/rules crew")
    assert "was removed" in says("sam", "sync")
    assert "no replica" in says("sam", "memory status")


def test_a_context_is_transferred_to_a_team_and_given_a_role(team, says):
    says("root", "context create @me/rules")
    says("root", "context use @me/rules")
    says("root", "context transfer @me/rules +crew")
    assert "carries" in says("root", f"context role {RULES} brief-reviewer")


def test_a_team_is_listed_with_its_members(team, says):
    assert "@sam: member" in says("root", "team list")


def test_a_spare_token_is_made_and_revoked(team, says, server):
    spare = says("sam", "token create spare").strip()
    assert server.service.user_of_token(spare)
    says("sam", f"token revoke {says('sam', 'token list').splitlines()[1].split()[0]}")
    with pytest.raises(terragraph.LoginError):
        server.service.user_of_token(spare)


def test_a_disabled_user_is_still_listed(team, says):
    assert "disabled" in says("root", "user set sam --disable")
    assert "@sam" in says("root", "user list")
    assert "@sam: member, disabled" in says("root", "team list")


def test_a_team_is_wound_up(team, says):
    says("root", f"context create {RULES}")
    says("root", f"context delete {RULES} --yes")
    says("root", "team remove crew sam")
    says("root", "team delete crew")
    assert "crew" not in says("root", "team list")


def test_adding_someone_again_keeps_their_rank(team, says):
    says("root", "team add crew sam --as admin")
    assert "as admin" in says("root", "team add crew sam")


def test_a_member_offers_a_context_and_its_share_ends_with_the_membership(team, says):
    says("sam", "context offer @me/notes +crew --transfer")
    assert "@sam offers to transfer @sam/notes to +crew." in says("root", "context offers")
    says("root", "context decline @sam/notes +crew")
    assert "No offer" in says("sam", "context offers")
    says("sam", "context offer @me/notes +crew")
    says("root", "context accept @sam/notes +crew")
    assert "reads @sam/notes" in says("root", "team list")
    assert "@sam/notes is no longer shared" in says("root", "team remove crew sam")


def test_the_log_says_who_deleted_a_memory(team, says, server):
    says("root", f"context create {RULES}")
    with server.memory("root") as memory:
        gone = memory.forget(memory.capture("A heron.", context=RULES).id)
    first, second = says("root", "team log crew --limit 1").splitlines()
    assert first.endswith(f"UTC  @root deleted 1 memory from {RULES}.")
    assert second.startswith(f"  {gone.id}, saved by root on ")
    (entry,) = json.loads(says("root", "team log --limit 1 --json"))["entries"]
    assert entry["memories"][0]["id"] == gone.id


def test_the_current_and_the_last_token_are_marked(team, says, run, tmp_path):
    assert says("sam", "token list").endswith("(in use here)  (the last token)\n")
    says("sam", "token create spare")
    current, spare = says("sam", "token list").splitlines()
    assert current.endswith("(in use here)")
    assert spare.endswith("spare")
    revoked = run("--data", tmp_path / "sam", "token", "revoke", current.split()[0])
    assert "Log in with another" in revoked.err


def test_a_terminal_asks_before_you_lock_yourself_out(team, says, server, tmp_path):
    says("root", "user set sam --admin")
    before, token_id = server.dump(), says("sam", "token list").split()[0]
    for line in (f"token revoke {token_id}", "user set sam --disable"):
        arguments = ["--data", tmp_path / "sam", *line.split()]
        assert "[y/N]" in shown_on_terminal(arguments, "n\n", timeout=60)
    assert server.dump() == before
