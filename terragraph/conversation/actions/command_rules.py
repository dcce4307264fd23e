"""Which memories are about a shell command.

A command has too few words for the ranker's threshold, and most of them are everyday ones. So a
memory counts if one of its sentences names the command's own concepts together.
"""

import re
from collections.abc import Iterator
from functools import cached_property, partial

from pyroaring import BitMap

from terragraph.conversation.actions.shell import Step, program_name
from terragraph.conversation.excerpts import with_passages
from terragraph.graph import facets
from terragraph.graph.answer import Hit
from terragraph.graph.filters import RowFilter
from terragraph.graph.index import Index, reading
from terragraph.thesaurus.concept import LEARNED
from terragraph.thesaurus.matcher import Matcher, key_of
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for
from terragraph.thesaurus.thesaurus import Thesaurus
from terragraph.workspace.workspace import Workspace, operation

_MAX_STEPS, _MAX_NAMES, _MAX_CANDIDATES, _MAX_HITS = 8, 4, 12, 3
_MAX_CHARACTERS = 20_000
# A longer text must quote the command, since it can have any two words by chance.
_SHORT_CHARACTERS = 250
_QUOTED = 5
# A word that more memories have is the project's subject, and says little about one command.
_MAX_WITH_A_LONE_WORD = 8
# Weights in the `english` table. "make" and "apply" are below them, and "npm" and "push" are not.
_MIN_PROGRAM_WEIGHT, _MIN_VERB_WEIGHT = 0.5, 0.4
_GENERAL_PROGRAMS = "git gh just python python3 node ruby perl php java".split()
_RUNNING_VERBS = ("run", "exec")
_FORBIDS = r"(?i)\b(?:never|no|not|don.t|avoid|instead|forbid\w*|prohibited|banned|disallowed)\b"
_IS_A_RULE = (
    rf"{_FORBIDS}|\b(?:always|must|should|prefer|only|use[sd]?|run|before|after|first|needs?"
    r"|requires?|are|go(?:es)?)\b"
)
# A list's lead-in, such as "Never:", stays with its item.
_SENTENCE_END = r"(?<=[.?!;])\s|(?<![:*\n])\n"
# A word in `--rm` or in `actions/checkout` is not that word.
_OPTION_OR_PATH = r"(?<![\w-])-[\w-]+|[\w.-]*/[\w./@-]*"


class _Action:
    """A program and its verb, such as `git push`. `others` are the rest of its names."""

    def __init__(self, step: Step, thesaurus: Thesaurus) -> None:
        self._thesaurus = thesaurus
        names = step.names[:_MAX_NAMES]
        self._spelled = [step.program, *names]
        # In `npm run lint` and `uv run pytest`, the verb says nothing.
        verb_at = 1 if names[1:] and names[0] in _RUNNING_VERBS else 0
        self._verb_text = "".join(names[verb_at : verb_at + 1])
        self.name = " ".join(self._spelled[: verb_at + 2])
        self._phrases = [
            self._key(" ".join(self._spelled[:length]))
            for length in range(verb_at + 2, len(self._spelled) + 1)
        ]
        self._program = self._keys_of(step.program, wide=not verb_at)
        self._verb = self._keys_of(self._verb_text)
        options = [each for each in step.arguments if re.fullmatch(r"--[\w-]{3,40}", each)]
        others = [*names[verb_at + 1 :], *(each[2:] for each in options[:_MAX_NAMES])]
        self._others = frozenset(k for each in others for k in self._keys_of(each, wide=False))
        self._lone: frozenset[str] = frozenset()

    def candidates(self, allowed: dict[Index, BitMap]) -> Iterator[tuple[Index, BitMap]]:
        """The likeliest rows first."""

        def rows(keys: frozenset[str]) -> dict[Index, BitMap]:
            tokeniser = self._thesaurus.tokeniser
            return {i: i.postings.holding(keys, tokeniser) & allowed[i] for i in allowed}

        program, verb, others = rows(self._program), rows(self._verb), rows(self._others)
        for index in allowed:
            yield index, verb[index] & program[index] & others[index]
            yield index, verb[index] & program[index]
            yield index, (verb[index] | program[index]) & others[index]
        if (
            any(program.values())
            and self._is_telling
            and (_are_few(program) or not self._verb_text)
        ):
            self._lone |= self._program
            yield from program.items()
        if _are_few(verb) and self._weight(self._verb_text) >= _MIN_VERB_WEIGHT:
            self._lone |= self._verb
            yield from verb.items()

    def closeness(self, title: str, text: str) -> int:
        """0 if no sentence is about it. Call it after `candidates`."""
        best = max(
            self._score(title, sentence)
            for sentence in re.split(_SENTENCE_END, text[:_MAX_CHARACTERS])
        )
        return best if best >= _QUOTED or len(text) <= _SHORT_CHARACTERS else 0

    @cached_property
    def _is_telling(self) -> bool:
        """Whether the program's name says what the command is about."""
        name, has_synonyms = self._spelled[0], len(self._program) > 1
        least = _MIN_VERB_WEIGHT if has_synonyms else _MIN_PROGRAM_WEIGHT
        return name == "sudo" or (name not in _GENERAL_PROGRAMS and self._weight(name) >= least)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher({*self._phrases, *self._program, *self._verb, *self._others})

    def _score(self, title: str, sentence: str) -> int:
        matcher, tokens_of = self._matcher, self._thesaurus.tokeniser.joined_tokens
        if not (held := matcher.keys_in(tokens_of(sentence))):
            return 0
        is_rule = bool(re.search(_IS_A_RULE, f"{title} {sentence}"))
        has_other, has_verb = bool(held & self._others), bool(held & self._verb)
        has_program = self._is_telling and bool(held & self._program)
        if phrases := len(held.intersection(self._phrases)):
            return _QUOTED + 2 * phrases + has_other + is_rule
        if not is_rule or self._shows_another_use(sentence):
            return 0
        if has_verb + has_program + has_other > 1:
            return 1 + has_verb + has_program + has_other
        words = re.sub(_OPTION_OR_PATH, " ", sentence)
        return int(not self._lone.isdisjoint(matcher.keys_in(tokens_of(words))))

    def _shows_another_use(self, sentence: str) -> bool:
        """Such as `terraform apply` in a memory, when the command is `terraform plan`."""
        spans = (each.split() for each in sentence.split("`")[1::2])
        uses = [words for words in spans if words and program_name(words[0]) == self._spelled[0]]
        return bool(uses and self._verb_text) and all(
            words[1:] and self._verb_text not in words for words in uses
        )

    def _key(self, text: str) -> str:
        return key_of(self._thesaurus.tokeniser.tokens(text))

    def _weight(self, text: str) -> float:
        table = self._thesaurus.table
        return table.weight_of(self._key(text).split()) if table else 1

    def _keys_of(self, text: str, *, wide: bool = True) -> frozenset[str]:
        """Its key and its synonyms'. There are none if it is no concept of the role."""
        if not (key := self._key(text)):
            return frozenset()
        concepts = self._thesaurus.named(text)
        synonyms = {k for each in concepts if wide and each.kind != LEARNED for k in each.keys}
        return frozenset({key, *synonyms} if concepts or self._thesaurus.table else ())


def _are_few(rows: dict[Index, BitMap]) -> bool:
    return 0 < sum(map(len, rows.values())) <= _MAX_WITH_A_LONE_WORD


@operation
def about_command(workspace: Workspace, steps: tuple[Step, ...], wanted: RowFilter) -> list[Hit]:
    """The closest few, for each step."""
    notable = [step for step in steps if not step.is_routine][:_MAX_STEPS]
    forms = [form for step in steps if step.is_routine for form in _forms_with_options(step)]
    if not (notable or forms):
        return []
    # Learning and the passages' vectors can wait for a prompt.
    view = workspace.views.view(None, workspace.location.contexts()) if notable else None
    indexes = workspace.upkeep.run(language=view.role.language if view else DEFAULT_LANGUAGE)
    with reading(indexes):
        allowed = {
            # A commit's note has the words of many commands, and is a rule for none.
            index: wanted.rows(index) - index.postings.facet(facets.TYPE + "WorkflowEvent")
            for index in reversed(indexes)
        }
        hits = [hit for step in notable if view for hit in _closest(step, view.thesaurus, allowed)]
        hits += [hit for form in forms[:_MAX_STEPS] for hit in _forbidding(form, allowed)]
    return list({hit.memory.address: hit for hit in hits}.values())


def _forms_with_options(step: Step) -> list[str]:
    start = " ".join([step.program, *step.names[: step.program == "git"]])
    return [f"{start} {word}" for word in step.options]


def _forbidding(form: str, allowed: dict[Index, BitMap]) -> Iterator[Hit]:
    """A routine step gets only a rule that forbids this very form of it, such as `git add -A`."""
    tokeniser = tokeniser_for(DEFAULT_LANGUAGE)
    for index, rows in allowed.items():
        for token in tokeniser.tokens(form):
            rows = rows & index.postings.holding([token], tokeniser) if rows else rows
        for memory in index.records.newest(rows, _MAX_HITS) if rows else ():
            if form in memory.content and re.search(_FORBIDS, memory.searchable_text):
                hit = Hit(memory, 1, (form,), "command", (), ())
                yield with_passages(hit, lambda text: form in text)


def _closest(step: Step, thesaurus: Thesaurus, allowed: dict[Index, BitMap]) -> list[Hit]:
    action = _Action(step, thesaurus)
    memories = dict.fromkeys(
        memory
        for index, rows in list(action.candidates(allowed))
        if rows
        for memory in index.records.newest(rows, _MAX_CANDIDATES)
    )
    scores = {memory: action.closeness(memory.title or "", memory.content) for memory in memories}
    # Of two that are as close, the shorter is more about the command.
    least = max(1, max(scores.values(), default=0) // 2)
    # A prohibition is worth giving even beside memories that are much closer.
    close = (m for m in scores if scores[m] >= (1 if re.search(_FORBIDS, m.content) else least))
    best = sorted(close, key=lambda memory: (-scores[memory], len(memory.content)))
    hits = (Hit(m, scores[m], (action.name,), "command", (), ()) for m in best[:_MAX_HITS])
    return [with_passages(hit, partial(action.closeness, hit.memory.title or "")) for hit in hits]
