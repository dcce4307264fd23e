from itertools import permutations

import pytest

SPELLINGS = ("getShippingRate", "get_shipping_rate", "shipping rate", "ShippingRate")
NAMES = ("GitHub", "JavaScript", "PostgreSQL", "iPhone", "URLs", "OAuth", "HoneyBadger")


@pytest.mark.parametrize(("saved", "asked"), list(permutations(SPELLINGS, 2)))
def test_an_identifier_is_found_in_any_spelling(memory, saved, asked):
    memory.capture(f"{saved} throws on empty baskets.")
    assert memory.retrieve(asked, explain=True)


@pytest.mark.parametrize("name", NAMES)
def test_a_name_matches_in_any_letter_case(memory, make_role, name):
    make_role("mixed", Thing=f"{name} outage")
    make_role("lower", Thing=f"{name.lower()} outage")
    for spelling in (name, name.lower(), name.upper()):
        memory.capture(f"The {spelling} outage.")
    for asked in (name, name.lower()):
        assert len(memory.retrieve(asked)) == memory.count()
        assert len(memory.retrieve(f"{asked} outage", "mixed")) == memory.count()
        assert len(memory.retrieve(f"{asked} outage", "lower")) == memory.count()


def test_an_authored_term_does_not_match_a_part(memory, make_role):
    make_role(Rate="tariff")
    memory.capture("getShippingRate throws.")
    assert not memory.retrieve("rate", "test")
    assert not memory.roles.matches("test", "getShippingRate")


@pytest.mark.parametrize(
    ("whole", "parts", "asked"),
    [
        ("v1.2.3", "v1.3.2", "1.2.3"),
        ("1.2.3", "1.3.2", "v1.2.3"),
        ("v3.12", "12.3", "3.12"),
        ("src/billing/tax.py", "src/tax/billing.py", "src/billing/tax.py"),
        ("--dry-run", "run dry", "--dry-run"),
    ],
)
def test_the_whole_outranks_its_parts(memory, whole, parts, asked):
    wanted = memory.capture(f"Uploads broke with {whole}.").id
    memory.capture(f"Uploads broke with {parts}.")
    assert memory.retrieve(asked)[0].memory.id == wanted


def test_noise_is_no_evidence_unless_it_is_authored(memory, make_role):
    make_role(Maths="sin, R")
    memory.capture("que sin und les 7 x R 2024 die 404 8080")
    assert not any(map(memory.retrieve, ("que", "sin", "und", "les", "7", "x", "2024")))
    assert all(map(memory.retrieve, ("die", "404", "8080")))
    assert all(memory.retrieve(word, "test") for word in ("sin", "R"))


def test_forgetting_erases_parts_and_paths(memory, root):
    memory.capture("Herons nest here.")
    memory.forget(memory.capture("getZebraQuagga is in src/okapi/tapir.py since v7.8.9").id)
    left = b"".join(path.read_bytes().lower() for path in root.rglob("learned/*/*"))
    assert [word for word in (b"zebra", b"quagga", b"okapi", b"7.8.9") if word in left] == []
