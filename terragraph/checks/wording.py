"""The English words that comparing two statements rests on."""

SMALL_WORDS = """
    a an the this that these those our we you your i my it its there is are was were be been am do
    does did has have had will would shall should must can may to of in on at by for with from as
    into under via through per and please note remember always all every each any now currently
    ever just use happen go get keep make sure where what which who need require allow prefer
    fine ok okay safe here instead also still set anymore when rather enough
    appear find live store locate put stay without
"""
DENIALS = "no not never cannot avoid stop"
# Other spellings, and what each is read as. What a thing was changed from no longer holds.
REWRITES = {
    r"\b(?:ca|wo|(\w+))n['\u2019]t\b": r"\1 not",
    r"['\u2019](?:s|re|ll|ve)\b": "",
    r"\bno longer\b|\bdropped(?: from)?\b|(?<=\w) off\W*$": " not ",
    r"\b(turn|switch|is|are) off\b": r"\1 not",
    r"\b(?:(?:was|were) )?(?:switched|moved|migrated|changed)\b(.*?)(?: from \S+)? to\b": (
        r"\1 stored in"
    ),
    r"\b(?:rather than|instead of)\b": "over",
    r"\btimes? out(?: after)?\b": "timeout",
    r"\bpostgresql\b": "postgres",
    r"\bw/o\b": "without",
    r"\bw/(?= )": "with",
}
SECONDS_IN = {"millisecond ms": 0.001, "second sec secs s": 1, "minute min mins": 60}
SECONDS_IN |= {"hour hr hrs h": 3600, "day": 86_400, "week": 604_800}
SECONDS_IN |= {"month": 30 * 86_400, "year": 12 * 30 * 86_400}
NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
# The other words of each group deny the first.
OPPOSITES = """
    enable disable, allow forbidden forbid banned prohibited disallowed, require optional,
    include exclude, support unsupported, safe unsafe
"""
# A project usually has only one of each group.
RIVALS = """
    npm pnpm yarn bun, pip uv poetry pipenv conda pdm, jest vitest mocha, pytest unittest,
    webpack vite esbuild rollup parcel, postgres mysql mariadb sqlite mongodb, tabs spaces,
    main master trunk, squash rebase, before after, true false, big-endian little-endian,
    monday tuesday wednesday thursday friday saturday sunday, kb mb gb tb kib mib gib,
    hourly daily nightly weekly fortnightly monthly quarterly yearly,
    metres centimetres millimetres meters centimeters millimeters inches feet,
    camelcase snake_case pascalcase kebab-case
"""
# With one of these, a statement names one thing among several.
ONE_OF_MANY = """
    support available translated include accept ignore see also example fixed added was were had
"""
# With one of these, a name says who is in charge, even at the start of a statement.
HOLDING = "own owner lead manager maintain responsible ask contact ping"
# A number after one of these says which one is meant.
LABELS = "step phase stage issue ticket bug pr item note rule option case chapter section number"
# Two things that change places around one of these give the opposite advice.
RANKING = "over before after than instead"
# A title with one of these changes what the text under it means.
QUALIFYING_TITLES = """
    no not never don't avoid forbidden banned prohibited bad wrong incorrect anti deprecated legacy
    old mistakes pitfalls allowed only if when unless staging production development local
"""
