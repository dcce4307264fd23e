"""The sentences that the `english` table is fitted to. roles/english/README.md has the licences."""

import html
import json
import random
import re

MOST = {"wordnet": 70_000, "examples": 30_000, "debian": 50_000, "manuals": 50_000, "tldr": 39_000}
# The sentences after these are about software.
EVERYDAY = MOST["wordnet"] + MOST["examples"]
MANUALS = ("python3.11/html", "python-django-doc", "postgresql-doc-15", "nodejs/api", "debian/FAQ")


def wordnet_lines(root):
    for path in sorted(root.glob("usr/share/wordnet/data.*")):
        yield from (line for line in path.read_text("latin-1").splitlines() if "|" in line)


def definitions(root):
    for line in wordnet_lines(root):
        word = re.sub(r"\(.*", "", line.split()[4]).replace("_", " ")
        # Those with a capital are mostly genera and places.
        if word.islower():
            yield word + ": " + line.partition("|")[2].partition('"')[0].strip(" ;")


def examples(root):
    for line in wordnet_lines(root):
        yield from re.findall(r'"([^"]{20,})"', line)


def descriptions(root):
    for entry in (root / "Translation-en").read_text("utf-8").split("\n\n"):
        summary, _, body = entry.partition("Description-en: ")[2].partition("\n")
        yield summary
        yield from sentences_in(body.replace("\n .\n", " "))[:2]


def manuals(root):
    for name in MANUALS:
        for path in sorted((root / "usr/share/doc" / name).rglob("*.html")):
            if path.is_file():
                for paragraph in re.findall(r"(?s)<p\b[^>]*>(.*?)</p>", path.read_text("utf-8")):
                    yield from sentences_in(html.unescape(re.sub(r"<[^>]+>", "", paragraph)))


def sentences_in(text):
    return re.split(r"(?<=[.?!]) (?=[A-Z])", " ".join(text.split()))


def sentences(root, tldr):
    """A fixed sample of each source, so that none outweighs the others."""
    sources = {
        "wordnet": definitions(root),
        "examples": examples(root),
        "debian": descriptions(root),
        "manuals": manuals(root),
        "tldr": (json.loads(line)["content"] for line in tldr.read_text("utf-8").splitlines()),
    }
    chosen = []
    for name, texts in sources.items():
        usable = sorted({text for text in texts if 20 <= len(text) <= 200})
        chosen += random.Random(0).sample(usable, min(MOST[name], len(usable)))
        print(f"{name}: {min(MOST[name], len(usable)):,} of {len(usable):,} sentences", flush=True)
    return chosen
