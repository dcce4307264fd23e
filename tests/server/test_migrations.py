"""Databases of earlier schemas, starting from dumps of what release 0.2.0 wrote."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from conftest import PROJECT, texts
from servers import RULES, Team
from sqlalchemy import MetaData, create_engine, select, text

import terragraph
from terragraph.server import schema
from terragraph.server.database import Database

DUMPS = PROJECT / "tests" / "stores" / "server-schema-1"


@pytest.fixture(params=["schema 1", "schema 2"])
def engine(request, database_url):
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.executescript((DUMPS / "sqlite.sql").read_text("utf-8"))
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute((DUMPS / "postgresql.sql").read_text("utf-8"))
    engine = create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    if request.param == "schema 2":
        with engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "terragraph.server:migrations")
            command.upgrade(config, "2")
            past = (
                "INSERT INTO pasts SELECT id, 'm', 'ada', '[]' FROM contexts WHERE name = 'rules'"
            )
            connection.execute(text(past))
    yield engine
    engine.dispose()


@pytest.fixture
def upgraded(engine, database_url, tmp_path):
    team = Team(database_url, tmp_path)
    team.tokens |= {who: f"token-of-{who}" for who in ("ada", "bo", "cy", "dee", "revoked")}
    yield team
    team.stop()
    team.service.close()


def test_every_row_stays_as_it_was_and_the_tables_become_todays(engine, database_url):
    (old := MetaData()).reflect(engine)
    tables = [each for each in old.sorted_tables if each.name != "alembic_version"]

    def rows():
        with engine.connect() as connection:
            return [set(connection.execute(select(table))) for table in tables]

    before = rows()
    Database(database_url).close()
    assert all(before)
    assert rows() == before
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_memories_roles_tokens_and_sessions_work_as_before(upgraded):
    cy = upgraded.laptop("cy", RULES, "@bo/tips")
    assert {each.content for each in cy.list()} == {"Herons nest by the weir.", "Bring boots."}
    assert texts(cy.retrieve("wader")) == ["Herons nest by the weir."]
    assert upgraded.service.user_of_session("session-of-cy").handle == "cy"
    for who in ("dee", "revoked"):
        with pytest.raises(terragraph.RevokedError):
            upgraded.call(who, "me")


def test_what_is_new_works_on_the_old_rows(upgraded):
    with upgraded.memory("ada") as memory:
        memory.forget(memory.list(context=RULES)[0].id)
    upgraded.call("cy", "offer", context="@me/notes", team="crew")
    assert upgraded.call("ada", "remove_member", team="crew", handle="bo") == ["@bo/tips"]
    *_, deletion = upgraded.call("ada", "audit_log")
    assert [each.created_by for each in deletion.memories] == ["ada"]
