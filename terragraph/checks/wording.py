"""The English words that comparing two statements rests on."""

SMALL_WORDS = """
    a an the this that these those our we you your i my it its there is are was were be been am do
    does did has have had will would shall should must can may to of in on at by for with from as
    into under via through per and please note remember always all every each any now currently
    ever just use happen go get keep make sure where what which who need require allow prefer
    fine ok okay safe here instead also still set anymore when rather enough
    appear find live store locate put stay
"""
DENIALS = "avoid stop"
# They narrow a statement, and do not turn it round.
CONDITIONS = "without except unless"
DAYS = "monday tuesday wednesday thursday friday saturday sunday"
# Other spellings, and what each is read as. What a thing was changed from no longer holds.
REWRITES = {
    r"\b(?:ca|wo|(\w+))n['\u2019]t\b": r"\1 not",
    r"['\u2019](?:s|re|ll|ve)\b": "",
    r"\bno longer\b|\b(?:been|is|are|was|were) dropped(?: from)?\b|(?<=\w) off\W*$": " not ",
    r"\b(turn|switch|is|are) off\b": r"\1 not",
    r"\b(?:(?:was|were) )?(?:switched|moved|migrated|changed)\b(.*?)(?: from \S+)? to\b": (
        r"\1 stored in"
    ),
    r"\b(?:rather than|instead of)\b": "over",
    r"\btimes? out(?: after)?\b": "timeout",
    r"\bhalf an hour\b": "30 minutes",
    r"\bw/o\b": "without",
    r"\bw/(?= )": "with",
}
SECONDS_IN = {
    "millisecond": 0.001,
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 604_800,
}
NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()
    )
}
# The first word of each group stands for the others.
SYNONYMS = """
    database db, repository repo, production prod, configuration config, postgres postgresql,
    maximum max, minimum min, second sec secs s, minute mins, hour hr hrs h, millisecond ms,
    directory folder dir, environment env, dependency deps, document docs, delete remove,
    own owner, request req, message msg, manual hand, over above
"""
# The other words of each group deny the first.
OPPOSITES = """
    enable disable, allow forbidden forbid banned prohibited disallowed, require optional,
    include exclude, support unsupported, safe unsafe
"""
_FAMILIES = {
    "JavaScript package manager": "npm pnpm yarn bun",
    "Python package manager": "pip uv poetry pipenv conda pdm",
    "JavaScript test runner": "jest vitest mocha",
    "Python test runner": "pytest unittest",
    "bundler": "webpack vite esbuild rollup parcel",
    "database": "postgres postgresql mysql mariadb sqlite mongodb",
    "indentation": "tabs spaces",
    "main branch": "main master trunk",
    "way to merge": "squash rebase",
    "order": "before after",
    "truth": "true false",
    "frequency": "hourly daily nightly weekly fortnightly monthly quarterly yearly",
    "length": "metres centimetres millimetres meters centimeters millimeters inches feet",
    "size": "kb mb gb tb kib mib gib",
    "letter case": "camelcase snake_case pascalcase kebab-case",
    "byte order": "big-endian little-endian",
}
# Words of which a project usually has only one, each with its family.
RIVALS = {word: family for family, words in _FAMILIES.items() for word in words.split()}
# With one of these, a statement names the only thing that does its job.
SOLE = """
    own default live located stored managed hosted lead manager maintainer responsible named
    written go kept timezone format branch port url endpoint channel
"""
# With one of these, a statement names one thing among several.
ONE_OF_MANY = """
    support available include accept ignore see also can may example fixed added was were had
"""
HOLDING = "own lead manager maintainer maintain"
# The name after one of these is that of whom to go to.
CONTACTING = "ask contact ping"
# A number after one of these says which one is meant.
LABELS = "step phase stage issue ticket bug pr item note rule option case chapter section number"
# Two things that change places around one of these give the opposite advice.
RANKING = "over before after than instead"
# A title with one of these changes what the text under it means.
QUALIFYING_TITLES = """
    no not never don't avoid forbidden banned prohibited bad wrong incorrect anti deprecated legacy
    old mistakes pitfalls allowed only if when unless staging production development local
"""
