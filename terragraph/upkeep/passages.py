"""File the passages of new memories, for a role that extends `english`."""

from collections.abc import Callable, Iterator

from terragraph.disk.files import if_writable
from terragraph.graph.index import Index
from terragraph.graph.passage_index import BY_MODEL, BY_TABLE, Description
from terragraph.model.progress import Progress
from terragraph.thesaurus.english import Table
from terragraph.thesaurus.text import is_part
from terragraph.workspace.role_views import RoleView

# Each batch is kept at once, so that work which is cut short need not be done again.
_BATCH_ROWS = {BY_TABLE: 20_000, BY_MODEL: 500}
_LABELS = {BY_TABLE: "Reading passages", BY_MODEL: "Embedding passages"}


def file_by_table(index: Index, view: RoleView, table: Table, progress: Progress) -> None:
    def describe(texts: list[str]) -> Iterator[Description]:
        for tokens in map(view.thesaurus.tokeniser.tokens, texts):
            words = filter(view.lexicon.is_content_word, tokens)
            # The parts of camelCase words go last, where they interrupt no phrase.
            yield table.direction_of(words), " ".join(sorted(tokens, key=is_part))

    _file(index, BY_TABLE, describe, progress)


def file_by_model(
    index: Index, embed: Callable[[list[str]], list[bytes]], progress: Progress
) -> None:
    _file(index, BY_MODEL, lambda texts: ((each, None) for each in embed(texts)), progress)


def _file(
    index: Index,
    source: str,
    describe: Callable[[list[str]], Iterator[Description]],
    progress: Progress,
) -> None:
    with progress(_LABELS[source], left := len(index.passages.unfiled(source))) as advance:
        while left > 0:
            with if_writable(index.log.lock()):
                index.catch_up()
                with index.cache.writing():
                    rows = index.passages.unfiled(source)[: _BATCH_ROWS[source]]
                    index.passages.file(source, rows, describe)
            advance(len(rows))
            left = left - len(rows) if rows else 0
