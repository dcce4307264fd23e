"""Count the credentials found in a folder of text that should have none.

    python benchmarks/credentials.py [--show] FOLDER

Each string of a JSON or JSON Lines file is one text, and so is each paragraph of any other file.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from terragraph.model.credentials import credentials_in


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def texts_in(path):
    content = path.read_text("utf-8", errors="replace")
    if path.suffix == ".jsonl":
        return list(strings_in([json.loads(line) for line in content.split("\n") if line.strip()]))
    if path.suffix == ".json":
        return list(strings_in(json.loads(content)))
    return [paragraph for paragraph in content.split("\n\n") if paragraph.strip()]


def count(folder, show):
    texts, characters, refused, kinds = 0, 0, 0, Counter()
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        for text in texts_in(path):
            found = credentials_in(text)
            texts, characters, refused = texts + 1, characters + len(text), refused + bool(found)
            kinds.update(each.kind for each in found)
            for start, end, kind in found if show else ():
                marked = f"{text[max(0, start - 60) : start]}«{text[start:end]}»{text[end:][:20]}"
                print(f"{path.relative_to(folder)}: {kind}: {marked!r}")
    print(f"{refused:,} of {texts:,} texts ({characters:,} characters) would be refused")
    for kind, alarms in kinds.most_common():
        print(f"{alarms:7,}  {kind}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each alarm in its context")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    count(arguments.folder, arguments.show)
