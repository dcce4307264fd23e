import subprocess

import pytest
from conftest import PROGRAM, all_bytes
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


def test_a_team_is_wound_up(team, says):
    says("root", f"context create {RULES}")
    says("root", f"context delete {RULES} --yes")
    says("root", "team remove crew sam")
    says("root", "team delete crew")
    assert "crew" not in says("root", "team list")
