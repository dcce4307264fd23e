"""The work that is timed inside a process, for terragraph and its peers.

Each runs in a process of its own, so that the one which starts the others stays small: a child's
peak memory counts what it inherits.
"""

import json
import random
import re
import sys
import time
from pathlib import Path

from timing import median_seconds

ROLE = "bench"
TOP = 5
QUERIES_PER_TURN = 30


def rows_of(path, key):
    with open(path, encoding="utf-8") as lines:
        return [json.loads(line)[key] for line in lines]


def write_corpus(sentences, size, folder):
    lines, chance = rows_of(sentences, "content"), random.Random(int(size))
    with open(Path(folder, "corpus.jsonl"), "w", encoding="utf-8") as corpus:
        for number in range(int(size)):
            row = {"id": f"m{number}", "content": " ".join(chance.sample(lines, 2))}
            corpus.write(json.dumps(row) + "\n")


def bm25s_tokens(texts, **options):
    import bm25s
    import Stemmer

    stemmer = Stemmer.Stemmer("english")
    return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False, **options)


def index_bm25s(folder):
    import bm25s

    texts = rows_of(Path(folder, "corpus.jsonl"), "content")
    started = time.perf_counter()
    index = bm25s.BM25()
    index.index(bm25s_tokens(texts), show_progress=False)
    print(time.perf_counter() - started)
    index.save(Path(folder, "bm25s"), corpus=texts, show_progress=False)


def search_bm25s(folder, query):
    import bm25s

    index = bm25s.BM25.load(Path(folder, "bm25s"), load_corpus=True, mmap=True, show_progress=False)
    print(index.retrieve(bm25s_tokens([query], return_ids=False), k=TOP, show_progress=False))


def warm_bm25s(folder):
    import bm25s
    import Stemmer

    index = bm25s.BM25.load(Path(folder, "bm25s"), show_progress=False)
    texts = rows_of(Path(folder, "corpus.jsonl"), "content")
    stemmer, stop_words = Stemmer.Stemmer("english"), set(bm25s.stopwords.STOPWORDS_EN)

    def search(query):
        # The same tokens as bm25s.tokenize gives, without its set-up on every call.
        words = [word for word in re.findall(r"\w\w+", query.lower()) if word not in stop_words]
        tokens = [stemmer.stemWords(words)]
        return [texts[at] for at in index.retrieve(tokens, k=TOP, show_progress=False)[0][0]]

    return search


def warm_tantivy(folder):
    import tantivy

    schema = tantivy.SchemaBuilder()
    schema.add_text_field("content", stored=True, tokenizer_name="en_stem", index_option="freq")
    Path(folder, "tantivy").mkdir(exist_ok=True)
    index = tantivy.Index(schema.build(), str(Path(folder, "tantivy")), reuse=False)
    writer = index.writer(heap_size=1_000_000_000, num_threads=1)
    for text in rows_of(Path(folder, "corpus.jsonl"), "content"):
        writer.add_document(tantivy.Document(content=text))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search(query):
        words = "".join(letter if letter.isalnum() else " " for letter in query.lower())
        hits = searcher.search(index.parse_query(words, ["content"]), TOP, count=False).hits
        return [searcher.doc(address)["content"][0] for _, address in hits]

    return search


def time_warm(folder, queries):
    """Median seconds in each turn: for queries asked for the first time, and for the same again."""
    import terragraph

    questions = rows_of(queries, "query")
    with terragraph.open(Path(folder, "data")) as memory:
        searches = {
            "terragraph": lambda q: [h.memory.content for h in memory.retrieve(q, ROLE, TOP)],
            "bm25s": warm_bm25s(folder),
            "tantivy": warm_tantivy(folder),
        }
        figures = {"first": _in_turns(searches, questions), "again": _in_turns(searches, questions)}
        figures["answered"] = sum(bool(searches["terragraph"](q)) for q in questions) / len(
            questions
        )
        figures["capture"] = median_seconds(memory.capture, questions[:QUERIES_PER_TURN])
    print(json.dumps(figures))


def _in_turns(searches, questions):
    starts = range(0, len(questions), QUERIES_PER_TURN)
    turns = [
        {
            name: median_seconds(search, questions[at:][:QUERIES_PER_TURN])
            for name, search in searches.items()
        }
        for at in starts
    ]
    return {name: [turn[name] for turn in turns] for name in searches}


def time_library_import(folder):
    import terragraph

    started = time.perf_counter()
    with terragraph.open(Path(folder, "library-data")) as memory:
        memory.import_from(Path(folder, "corpus.jsonl"))
        memory.roles.learn(ROLE)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
