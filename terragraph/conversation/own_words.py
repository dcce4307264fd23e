"""The part of a prompt that the user wrote, and what it asks of memory itself."""

import re

from terragraph.model.credentials import masked
from terragraph.model.fields import without_private

MAX_CHARACTERS = 20_000

_BLOCK = (
    r"(?s)```.*?(?:```|$)|~~~.*?(?:~~~|$)|\"\"\".*?(?:\"\"\"|$)"
    r"|<([a-z][\w-]{2,40})(?: [^<>\n]{0,300})?>(?:.*?</\1>|(?=\n).*)"
)
_FOREIGN_LINE = (
    r"[>$#|+@{}\[]|(?: {4}|\t)|\s*(?://|/\*|\* @|at \S+[(:]|File \")|\d{4}-\d\d-\d\d|\d\d:\d\d"
    r"|\s*(?i:error|warn(?:ing)?|info|debug|fatal|fail(?:ed)?|npm|hint|traceback)\b"
    r"[^ ]*(?::|\s[A-Z\[])"
    r"|\S+:\d+|.*[{};]\s*$|(?:From|To|Subject|Sent): "
)
# What follows such a line is someone else's text, to the end of the prompt.
_HANDS_OVER = (
    r"(?i)\b(?:past\w+|wrote|writes|says?|said|sent|reads?|output|logs?|e-?mail|message|comments?"
    r"|review\w*|docs?|readme|ticket|issue|error|trace|following|below|this|from)\b[^.]*:\s*$"
)
_STARTS_A_LETTER = r"(?i)(?:hi|hello|hey|dear) [\w ]{1,30},\s*$|(?:-{3,} ?)?forwarded message"
_ASKS_ABOUT_A_TEXT = (
    r"(?i)\b(?:summari[sz]e|translate|proofread|rewrite|reply to|answer|read|review|look at) "
    r"(?:this|these|the following)\b[^.]{0,60}[.:]?\s*$"
)
_QUOTATION = r"\"[^\"\n]{25,}\"|“[^”]{25,}”|(?<!\w)'[^'\n]{25,}'(?!\w)"
_SENTENCE_END = r"(?<=[.?!])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)(?<!\bvs\.)\s+|\n+"
_ITEM = r"^\s*(?:[-*]|\d+[.)]) +(.+)"
_REMEMBER = (
    r"(?i)(?:(?:ok|okay|also|and|oh|btw|please|pls|now|actually|no(?=,)|so|but),? )*"
    r"(?P<politely>(?:can|could) you (?:please )?)?"
    r"remember(?P<joint> that\b:?| this:|:) *(?P<fact>.{0,2000})$"
)
# The request ends a sentence, or is a sentence of its own after the fact.
_TRAILING = (
    r"(?i)(?P<pause>^|[,;:(] ?| ?[-\u2013\u2014]{1,2} ?| )"
    r"(?:(?:so|and|please|pls|just|now|ok|okay),? ){0,3}"
    r"(?:(?P<politely>(?:can|could|will|would) you (?:please )?)|i (?:want|need) you to )?"
    r"remember (?P<what>that|this|it)(?: one)?"
    r"(?:,? (?:please|pls|too|thanks|next time|from now on|going forward|in (?:the )?future"
    r"|for (?:later|next time|(?:the )?future(?: \w+)?))){0,3}(?P<tag>,? ok(?:ay)?)?[.!?) ]{0,9}$"
)
# With no comma before it, "remember that" may be the end of "I can't remember that".
_GOVERNS_A_VERB = (
    r"(?i)(?:\b(?:i|you|u|we|they|to|not|never|always|do|did|can|could|will|would|should|must|may"
    r"|might|cannot|cant|dont|wont|didnt|doesnt|still|even|also|who|n?or|\w+ly"
    r"|\w+(?:one|body))|['’](?:t|ll|d))$"
)
# "Bob: FACT, remember that" has the request inside someone else's words.
_PASSES_WORDS_ON = (
    r"(?i)(?<!\bfyi)(?<!\bbtw)(?<!\bnote)(?<!\bupdate)(?<!\bcorrection)(?<!\bimportant)(?<!\brule)"
    r": |\b(?:says?|said|wrote|writes)\b"
)
_DECLINES = (
    r"(?im)(?:^|[,.;:!(-] ?|\b(?:but|and|so|please|pls) )(?:don.?t|do not|no need to) "
    r"(?:\w+ or )?(?:remember|memori[sz]e) (?:any of )?(?:that|this|it)"
    r"(?: please| though)?(?: ?[,.;!)]|$)"
)
# "Remember that bug?" and the like remind the agent of something that happened.
_REMINDER = (
    r"(?i)^(?:time|day|one|thing|bug|error|issue)\b|\b(?:yesterday|earlier|from before|last time)\b"
)
# An instruction for the moment, or agreement with the agent, whose words are then what is meant.
_NO_FACT = (
    r"(?i)“…”|\b(?:we (?:had|talked)|for now|yet)\b"
    r"|^(?:(?:yes|yeah|no|ok|okay|good|great|nice|exactly|right|correct|wrong|true|point|catch|idea"
    r"|thanks|thank|you|that.?s|that|is|it|i|repeat|mean|important|this|works|worked)\b\W*)+$"
)
_STOP = (
    r"(?<!n.t )(?<!not )(?<!never )"
    r"\b(?:ignore|disable|turn off|pause|(?:do not|don.t) use|stop using)"
)
_SCOPE = r"(?:this|the) (?:session|conversation|chat)\b"
_SWITCH_OFF = (
    rf"(?i){_STOP} (?:all )?(?:your |saved |terragraph(?:.s)? )+memor(?:y|ies)"
    r"(?= ?(?:$|[^\w ])| (?:for|in|during|this|and|please|here|now|today)\b)"
    rf"|(?:{_STOP}|\bno) (?:the |all |any )?memor(?:y|ies),? "
    rf"(?:(?:for|in|during) )?(?:the rest of )?{_SCOPE}"
)
_MAX_OTHER_CHARACTERS = 200
_MAX_TYPED_LINES, _MAX_TYPED_CHARACTERS = 5, 300
_MENTIONS_A_TEXT = (
    r"(?i)\b(?:article|blog|post|essay|tutorial|guide|excerpt|paragraph|passage|transcript|thread"
    r"|e-?mail|website|past(?:e|ed|ing)|summari[sz]e|translate|proofread|tl;?dr|what do you"
    r"|thoughts|is (?:this|that|it) (?:right|true|correct|good|safe))\b|://|:$|“…”"
    r"|\b(?:found (?:this|these|that|in|on)|online|says?|said|wrote|he|she|slack|below)\b"
    r"|^from (?!now\b)"
)
_GREETING = r"(?i)(?:hi|hello|hey|thanks|thank you|ok|okay|great|good|nice|yes|no)\W*$"
# A task, a standing rule, a reply, or something about the speaker.
_SPEAKS_TO_AN_AGENT = (
    r"(?i)that(?:.s| is) (?:wrong|right|not)\b"
    r"|(?:(?:ok|okay|also|and|oh|btw|please|pls|now|then|first|next|just),? )*"
    r"(?:i|we|my|our|let'?s|from now on|always|never|don'?t|do not|bye|add|build|bump|change|check"
    r"|clean|commit|continue|convert|create|debug|delete|deploy|do|document|explain|find|finish|fix"
    r"|go|help|implement|install|investigate|list|log|look|make|merge|migrate|move|open|plan|push"
    r"|refactor|remove|rename|replace|revert|run|set|show|start|tell|test|tidy|try|update|upgrade"
    r"|use|write)\b"
)
_SWITCH_ON = r"(?i)(?<!n.t )(?<!not )\buse your memor(?:y|ies) again|turn (?:your )?memory back on"


def own_words(prompt: str) -> str:
    """The prompt less code, tagged blocks, quotations, pasted text, private parts and secrets."""
    if "</" in prompt:
        # A request that points to a private part must not take the words before that instead.
        prompt = re.sub(r"(?i)</private>(?=[\s,.]*(?:please )?remember)", "\\g<0>\n\n", prompt)
    text = without_private(prompt, hide_unclosed=True)[:MAX_CHARACTERS]
    if any(sign in text for sign in ("```", "~~~", '"""', "<")):
        text = re.sub(_BLOCK, "\n\0\n", text)
    lines = text.strip("\n").splitlines()
    if len(lines) > 1:
        lines = _own_lines(lines)
    text = "\n".join(map(_without_quotations, lines)).replace("\0", "")
    return masked(text.strip()).encode(errors="replace").decode()


def typed_in(prompt: str) -> str:
    """The user's own words, and the lines among pasted ones that they may well have typed.

    This only weighs words for recall, so it takes more for theirs than `own_words` dares to.
    """
    if "\n" not in prompt.strip():
        return prompt
    if "\n@@ " in prompt or prompt.startswith("@@ "):
        prompt = re.sub(r"(?m)^(?:[-+ @]|diff |index ).*\n?", "", prompt)
    lines = re.sub(_BLOCK, "\n", prompt[:MAX_CHARACTERS]).strip().splitlines()
    prose = [each for each in lines if each.strip() and not re.match(_FOREIGN_LINE, each)]
    # A few short lines of prose are theirs, wherever they stand.
    if len(prose) <= _MAX_TYPED_LINES and sum(map(len, prose)) <= _MAX_TYPED_CHARACTERS:
        likely = [each for each in prose if len(each.split()) > 2]
    else:
        likely = [
            e for e in prose if e.rstrip().endswith("?") or (e is lines[-1] and e.split()[2:])
        ]
    return "\n".join([own_words(prompt), *likely])


def _without_quotations(line: str) -> str:
    """What the user asks to have remembered is theirs, quoted or not."""
    if not any(sign in line for sign in "\"“'") or _request_in(requests_first(line)):
        return line
    return re.sub(_QUOTATION, "“…”", line)


def _own_lines(lines: list[str]) -> list[str]:
    kept = []
    for at, line in enumerate(lines):
        if at and re.match(_STARTS_A_LETTER, line):
            break
        if _request_in(line) or (line[:1].isalpha() and asks_for_no_memory(line)):
            kept.append(line)
            continue
        if not re.match(_FOREIGN_LINE, line):
            kept.append(line)
        elif "remember" in "".join(lines[at + 1 : at + 2]).casefold():
            # What "remember that" points to is gone, and the line before must not stand in for it.
            kept.append("")
        following = next((later for later in lines[at + 1 : at + 4] if later.strip()), "")
        hands_over = re.search(_HANDS_OVER, line[-200:]) or re.search(
            _ASKS_ABOUT_A_TEXT, line[-200:]
        )
        if hands_over and following != "\0" and not following.startswith(">"):
            break
    return kept


def _request_in(sentence: str) -> re.Match[str] | None:
    return re.match(_REMEMBER, sentence) if "emember" in sentence.casefold() else None


def requests_first(words: str) -> str:
    """The words, with each "FACT, remember that" turned into a line "Remember: FACT"."""
    if "remember" not in words.casefold():
        return words
    lines = [re.split(_SENTENCE_END, line) for line in words.splitlines()]
    for number, line in enumerate(lines):
        following = "".join(lines[number + 1]) if lines[number + 1 :] else ""
        for at, sentence in enumerate(line):
            if (fact := _fact_before_request(sentence)) is None:
                continue
            if fact:
                line[at] = f"Remember: {fact}"
            elif not (at == len(line) - 1 and re.match(_ITEM, following)):
                line[at] = ""
                if at or number:
                    _ask_for(*((line, at - 1) if at else (lines[number - 1], -1)))
    return "\n".join(sentence for line in lines for sentence in line)


def _fact_before_request(sentence: str) -> str | None:
    """It is empty if the request is the whole sentence, and None if there is no such request."""
    found = re.search(_TRAILING, sentence) if "remember" in sentence.casefold() else None
    if not found or ("?" in found[0] and not (found["politely"] or found["tag"])):
        return None
    # "The user picks a theme. Remember it." asks for a feature.
    if found["what"].casefold() == "it" and not re.search(r"(?i)please|pls|you", found[0]):
        return None
    fact = sentence[: found.start()].strip()
    is_run_on = found["pause"] == " " and re.search(_GOVERNS_A_VERB, fact[-50:])
    return None if is_run_on or _request_in(fact) else re.sub(_ITEM, r"\1", fact)


def _ask_for(line: list[str], at: int) -> None:
    sentence = line[at].strip()
    if sentence and not (sentence.endswith(("?", ":")) or _request_in(sentence)):
        line[at] = "Remember: " + re.sub(_ITEM, r"\1", sentence)


def sentences_of(words: str) -> list[str]:
    found = (re.sub(r"^(?:[-*]|\d+[.)]) +", "", each) for each in re.split(_SENTENCE_END, words))
    return [each.strip() for each in found if each.strip()]


def asked_to_remember(words: str) -> list[str]:
    """What each "remember that" points to: its sentence, the one before, or a list's items."""
    if "remember" not in words.casefold():
        return []
    facts: list[str] = []
    is_in_list = False
    for line in requests_first(words).splitlines():
        item = re.match(_ITEM, line)
        if is_in_list and item:
            facts.append(item[1].strip())
            continue
        for sentence in sentences_of(line):
            request = _request_in(sentence)
            is_in_list = request is not None and not request["fact"]
            if not request or (sentence.endswith("?") and not request["politely"]):
                continue
            if ":" in request["joint"] or not re.search(_REMINDER, request["fact"]):
                facts.append(request["fact"].removesuffix("?"))
    return [fact for fact in facts if len(fact.split()) > 1 and not re.search(_NO_FACT, fact)]


def is_plainly_own(prompt: str) -> bool:
    """Whether a request to remember is the user's own, and no line of something that they pasted.

    Pasted prose has no marks around it. So the request must be most of the prompt, less its code
    blocks. The rest must speak to the agent, and must not point to another text.
    """
    text = re.sub(
        _BLOCK, "\n", without_private(prompt, hide_unclosed=True)[:MAX_CHARACTERS]
    ).strip()
    facts = asked_to_remember(text)
    sentences = [
        each for each in sentences_of(requests_first(text)) if not re.match(_GREETING, each)
    ]
    requests = [each for each in sentences if _request_in(each)]
    trailed = (each.removeprefix("Remember: ") for each in requests if each not in text)
    if any(re.match(_FOREIGN_LINE, each) or re.search(_PASSES_WORDS_ON, each) for each in trailed):
        return False
    others = [s for s in sentences if s not in requests and not any(s in fact for fact in facts)]
    if not (requests and others):
        return bool(requests)
    if sum(map(len, others)) > _MAX_OTHER_CHARACTERS or len(prompt) > MAX_CHARACTERS:
        return False
    if any(re.search(_MENTIONS_A_TEXT, each) for each in others):
        return False
    is_one_line, stated = "\n" not in text, " ".join(facts)
    # An article tells its reader what to do, and a user tells of themselves and their project.
    if re.search(r"(?i)\byour\b" if is_one_line else r"(?i)\byour?\b", stated):
        return False
    is_personal = all(re.search(r"(?i)\b(?:we|our|us|i|my|me)\b", fact) for fact in facts)
    # A heading has no full stop.
    is_one_remark = len(others) == 1 and others[0].endswith((".", "!", "?"))
    if is_personal and (is_one_line or is_one_remark):
        return True
    # An article, too, asks a question and then gives advice.
    may_ask = is_personal or (is_one_line and not re.search(r"(?i)\b(?:must|should)\b", stated))
    return all(may_ask if s.endswith("?") else re.match(_SPEAKS_TO_AN_AGENT, s) for s in others)


def declines_to_keep(words: str) -> bool:
    """Whether the user adds "don't remember that"."""
    return "mem" in words.casefold() and re.search(_DECLINES, words) is not None


def asks_for_no_memory(words: str) -> bool:
    return "memor" in words.casefold() and re.search(_SWITCH_OFF, words, re.MULTILINE) is not None


def asks_for_memory_again(words: str) -> bool:
    return "memor" in words.casefold() and re.search(_SWITCH_ON, words) is not None
