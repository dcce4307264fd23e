"""Show that extreme inputs cost time and memory in proportion to their size.

Each case runs at a quarter of its size and at full size, so a ratio of 4 or less is linear.
"""

import sys
import tempfile
from pathlib import Path

from timing import Piped, run


def repeated_term(size):
    return {"a.md": "# ant\nsynonyms:: ant ant"}, "ant " * size, "ant " * size


def many_concepts(size):
    text = " ".join(f"w{number}" for number in range(size))
    return {"a.md": "".join(f"# {word}\n" for word in text.split())}, text, text


def many_terms(size):
    sections = (f"# c{n}\nsynonyms:: a{n}, b{n} x, d{n}, e{n}\n" for n in range(size // 5))
    return {"a.md": "".join(sections)}, "a1 b2 x", "c1 c2"


def many_sentences(size):
    text = " ".join(f"The ant saw w{number}." for number in range(size))
    return {"a.md": "# ant"}, text, text


CASES = [
    ("one term, repeated", repeated_term, 100_000),
    ("concepts in a memory and a query", many_concepts, 5_000),
    ("terms in a role", many_terms, 200_000),
    ("sentences in a prompt", many_sentences, 40_000),
]


def measure(files, content, prompt):
    """Seconds and megabytes to capture the content and apply the prompt, with nothing cached."""
    with tempfile.TemporaryDirectory() as folder:
        role = Path(folder, "role")
        role.mkdir()
        for name, text in files.items():
            (role / name).write_text(text)
        runs = []
        for command, text in (("capture", content), ("apply", prompt)):
            arguments = ["--data", Path(folder, "data"), "memory", command, "--role", role]
            runs.append(run(Piped([sys.executable, "-m", "terragraph", *arguments], text)))
    return sum(seconds for seconds, _ in runs), max(megabytes for _, megabytes in runs)


if __name__ == "__main__":
    for name, case, size in CASES:
        small, full = measure(*case(size // 4)), measure(*case(size))
        print(
            f"{size:>8,} {name:34} {full[0]:6.2f} s ({full[0] / small[0]:.1f}x a quarter), "
            f"{full[1]:4.0f} MB ({full[1] / small[1]:.1f}x)"
        )
