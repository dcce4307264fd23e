"""Write concepts as Markdown that reads back as the same concepts."""

import re

from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.term_lists import format_terms, quoted

_MARKUP = re.compile(r"[\\`*\[\]<&#]|(?<![^\W_])_|_(?![^\W_])")


def heading_line(name: str) -> str:
    return "# " + _MARKUP.sub(r"\\\g<0>", name)


def related_line(concept: Concept) -> str:
    weighted = (f"{quoted(term)} ({weight:.2f})" for term, weight in concept.related)
    return "related:: " + ", ".join((*map(quoted, concept.links), *weighted))


def render(concept: Concept) -> str:
    # The directive is there even when empty: it marks the heading as a concept, and invites edits.
    lines = [heading_line(concept.name), f"synonyms:: {format_terms(concept.synonyms)}".rstrip()]
    if concept.links or concept.related:
        lines.append(related_line(concept))
    return "\n".join(lines) + "\n\n"
