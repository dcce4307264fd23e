import pickle
import time
from datetime import datetime, timedelta

import pytest
from conftest import ids, texts


@pytest.fixture
def role(make_role):
    return make_role(**dict.fromkeys(("alpha", "beta", "gamma", "delta", "omega"), ""))


def save(memory, *contents):
    return [memory.capture(content).id for content in contents]


def test_the_lesson_is_found_with_its_reason(memory):
    saved = memory.capture("Validate brief.md with --check.", provenance="harbour")
    (hit,) = memory.retrieve("validate brief", role="Brief Reviewer", limit=5)
    assert (hit.memory, hit.matched_concepts) == (saved, ("Brief validation",))
    assert (hit.rests_on, hit.is_full_match, hit.memory.provenance) == ("authored", True, "harbour")


def test_an_empty_answer_says_why(memory, role):
    save(memory, "alpha and a volcano")
    assert memory.retrieve("volcano", role).reason == "no_concept"
    assert memory.retrieve("beta", role).reason == "no_memory"
    assert memory.retrieve("alpha", role, offset=1).reason == "past_end"
    assert memory.retrieve("beta", role) == []


def test_a_rare_concept_outranks_a_common_one(memory, role):
    rare, *_ = save(memory, "alpha 0", "beta 1", "beta 2", "beta 3")
    assert ids(memory.retrieve("alpha beta", role))[0] == rare


@pytest.mark.parametrize(("strong", "weak"), [("beta", "gamma"), ("gamma", "beta")])
def test_a_co_occurrence_edge_decides_the_order_of_two_hits(memory, role, strong, weak):
    """The two hits are equal in length and in rarity. Only the edge to alpha differs."""
    pair = dict(zip(("beta", "gamma"), save(memory, "alpha beta 0", "alpha gamma 0"), strict=True))
    save(memory, *(f"alpha {strong} {n}" for n in "123"), *(f"omega {weak} {n}" for n in "123"))
    hits = {hit.memory.id: hit for hit in memory.retrieve("alpha beta gamma", role, explain=True)}
    assert hits[pair[strong]].score > hits[pair[weak]].score
    edge = next(part for part in hits[pair[strong]].evidence if part.via == "edge")
    assert (edge.concepts, edge.memories) == (("alpha", strong), 4)


def test_a_strong_neighbour_lifts_a_hit_but_never_makes_one(memory, role):
    *with_neighbour, lone, _ = save(memory, "alpha beta 1", "alpha beta 2", "alpha gamma 3", "beta")
    assert ids(memory.retrieve("alpha", role)) == [*reversed(with_neighbour), lone]


def test_a_related_concept_is_weaker_than_a_synonym(memory, make_role):
    role = make_role(files={"a.md": "# alpha\nrelated:: beta", "b.md": "# beta"})
    direct, linked = save(memory, "alpha x", "beta x")
    assert ids(memory.retrieve("alpha", role, all=True)) == [direct, linked]
    assert ids(memory.retrieve("beta", role, all=True)) == [linked, direct]


def test_the_querys_own_word_outranks_a_synonym(memory, make_role):
    role = make_role(Orchestration="helm, kubectl")
    helm, kubectl = save(memory, "helm install", "kubectl apply")
    assert ids(memory.retrieve("helm", role)) == [helm, kubectl]
    answer = memory.retrieve("helm install chart", role)
    assert [hit.unmatched for hit in answer] == [("chart",), ("install", "chart")]


def test_a_long_term_does_not_hide_a_shorter_one(memory, make_role):
    role = make_role(Compose="docker compose", Docker="")
    save(memory, "Use docker compose.")
    assert memory.retrieve("docker", role)[0].matched_concepts == ("Docker",)


def test_an_authored_concept_qualifies_however_long_the_query(memory, role):
    saved = save(memory, "omega", "alpha beta gamma delta")
    query = "Nothing here bears on it. " * 200 + "alpha beta gamma delta, and omega too."
    assert ids(memory.retrieve(query, role)) == saved[::-1]


def test_equals_come_newest_first_and_pages_join_up(memory, role):
    saved = save(memory, *(f"alpha {n}" for n in range(25)))
    pages = [ids(memory.retrieve("alpha", role, 10, offset=start)) for start in (0, 10, 20)]
    assert [memory_id for page in pages for memory_id in page] == saved[::-1]


def test_an_explanation_has_the_terms_and_adds_up(memory, make_role):
    role = make_role(Deploy="ship, release", Weekday="friday")
    save(memory, "Never release on Fridays.")
    (hit,) = memory.retrieve("can we ship on a weekday?", role, explain=True)
    assert (hit.evidence[0].query_term, hit.evidence[0].memory_terms) == ("ship", ("release",))
    assert sum(part.share for part in hit.evidence) == pytest.approx(1)


def test_titles_are_searched_and_dormant_memories_are_not(memory, role):
    memory.capture("plain", title="About alpha")
    memory.capture("alpha proposed", status="proposed")
    memory.capture("alpha disabled", enabled=False)
    assert texts(memory.retrieve("alpha", role)) == ["plain"]
    assert texts(memory.retrieve("alpha", role, status="PROPOSED")) == ["alpha proposed"]


def test_filters_apply_before_the_limit(memory, role):
    wanted = memory.capture("alpha, a long and old fact", item_type="fact", tags=["Ops"])
    save(memory, "alpha 1", "alpha 2")
    for filters in ({"item_type": "Fact"}, {"tag": "ops"}):
        assert ids(memory.retrieve("alpha", role, 1, **filters)) == [wanted.id]
        assert memory.list(limit=1, **filters) == (wanted,)
    assert memory.count(since=wanted.created_at[:10]) == 3
    assert memory.count(until="2020-01-01") == 0


@pytest.mark.parametrize(
    "query", ["src/a.py", "C++", "--check", '"', "NOT", "snake_case-x", "%", "\0a"]
)
def test_no_query_is_syntax(memory, query):
    assert memory.retrieve(query) == []
    memory.capture("unrelated")
    assert memory.retrieve(query) == []


def test_results_are_frozen(memory, role):
    saved = memory.capture("alpha", details={"key": 1})
    answer = memory.retrieve("alpha", role)
    for result, name in ((saved, "content"), (answer[0], "score"), (answer, "reason")):
        with pytest.raises(AttributeError):
            setattr(result, name, None)
    with pytest.raises(TypeError):
        saved.details["key"] = 2
    copy = pickle.loads(pickle.dumps(answer))
    assert (copy, copy.role) == (answer, role)


def test_the_graph_is_a_networkx_graph(memory, role):
    save(memory, "alpha beta", "alpha beta gamma")
    graph = memory.roles.graph(role)
    assert (graph["alpha"]["beta"]["weight"], graph.nodes["gamma"]["memories"]) == (2, 1)
    assert graph.degree["omega"] == 0


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles", "UTC"])
def test_days_are_counted_in_local_time(memory, add, monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
        moments = {"before": -1, "early": 0, "late": 1_439, "after": 1_440}
        add(
            *(
                {
                    "content": name,
                    "created_at": (midnight + timedelta(minutes=m)).astimezone().isoformat(),
                }
                for name, m in moments.items()
            )
        )
        found = [
            {each.content for each in memory.list(**filters)}
            for filters in (
                {"since": "today"},
                {"since": "today", "until": "today"},
                {"until": "yesterday"},
            )
        ]
    time.tzset()
    assert found == [{"early", "late", "after"}, {"early", "late"}, {"before"}]


def test_everyday_words_neither_outrank_a_concept_nor_pad_an_answer(memory):
    memory.init()
    notes = ["Login is by Auth0.", "Every downgrade must work.", "Tests use pytest.", "Run ruff."]
    for note in (*notes, "YES, always."):
        memory.capture(note)
    assert texts(memory.retrieve("how does authentication work?")) == [notes[0]]
    assert texts(memory.retrieve("which linter do we use?")) == [notes[3]]
    assert [memory.apply(prompt).text for prompt in ("yes", "always", "use it")] == [""] * 3
    assert texts(memory.retrieve("work")) == [notes[1]]
