"""Find the move in a free-form answer, such as a language model's.

The answer is normalised, and every mention of a move is ranked by how clearly it is marked as the choice. The
last mention is accepted unless a different move is marked at least as clearly. The error messages appear in
the prompts of `ScorpionText-v0`, so their wording must not change.
"""

import json
import re
from typing import NamedTuple

from scorpion_env.core.cards import COLUMNS, DEAL, RANKS
from scorpion_env.errors import InputError, brief
from scorpion_env.rules import SCORPION, Rules, checked_rules
from scorpion_env.text.notation import RANK_LETTERS, SUIT_LETTERS, action_to_text, plain
from scorpion_env.text.thoughts import without_thoughts

MAX_ANSWER = 1_000_000  # The limit is in characters.
_CONTEXT = 80  # This many characters on each side of a move can change its meaning.

_RANK_WORDS = "ACE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING".split()  # noqa: SIM905
_RANK_NUMBERS = {name: rank for names in (RANK_LETTERS, _RANK_WORDS) for rank, name in enumerate(names)}
_RANK_NUMBERS["10"] = _RANK_NUMBERS["T"]
_RANK = "|".join(_RANK_NUMBERS)
_SUIT = r"(?: (?:OF )?(?:CLUB|DIAMOND|HEART|SPADE)S?|[CDHS])\b"
_CARDINALS = ("ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN")
_ORDINALS = ("FIRST", "SECOND", "THIRD", "FOURTH", "FIFTH", "SIXTH", "SEVENTH")
_PLACE = r"(?:(?:THE|AN?) )?(?:END OF )?(?:EMPTY )?(?:(?:COLUMN|COL\.?|PILE|C) ?)?"
_NUMBER = rf"[0-9]{{1,9}}(?!\w|{_SUIT}|\.[0-9])"
_OTHER_NUMBER = rf"(?:{_NUMBER}|(?:{'|'.join(_CARDINALS + _ORDINALS)}|[1-7](?:ST|ND|RD|TH))\b(?!{_SUIT}))"
_MOVE = re.compile(
    rf"\b(?P<rank>{_RANK})(?P<suit>{_SUIT})(?: \(?(?:FROM|IN) {_PLACE}[1-7]\)?)?"
    rf"(?: ?> ?| (?:(?:GOES|MOVES) )?(?:TO|ONTO|ON|INTO) )"
    rf"(?:{_PLACE}(?P<column>{_NUMBER})(?P<more>(?: ?(?:OR|/|-) ?|,)>?{_PLACE}{_OTHER_NUMBER})?"
    rf"|(?:THE )?(?:{_RANK}){_SUIT}(?: \(?(?:IN|AT|ON)? ?{_PLACE}(?P<target_column>{_NUMBER}))?"
    r"|(?:\w{1,9} ){0,4}(?:COLUMN|PILE|GAP|SPACE|SPOT)\b)"  # "KS to a gap" also counts as a mention.
    r"|(?P<form>\bCARD ?> ?COLUMN\b)"  # The model may echo the prompt's template.
    r"|(?<!\bTHIS )(?<!\bTHE )(?<!\bA )(?<!\bGOOD )(?<!\bGREAT )(?<!\bBIG )\bDEAL\b(?! WITH)"
    r"(?: (?:FROM )?(?:THE )?RESERVE)?"
)
_MARKS = (  # These phrases introduce the chosen move. The most reliable come first.
    re.compile(r"(?:FINAL (?:ANSWER|MOVE|CHOICE)(?: IS)?|BOXED|<ANSWER>)\W*(?:(?:MOVE|PLAY|THE)\W+)*\Z"),
    re.compile(
        r"(?:(?:^|[\n.!{,>(]|\b(?:MY|BEST|CHOSEN)) ?(?:MOVE|ANSWER|ACTION) ?[:=]"
        r"|\b(?:BEST MOVE|MY MOVE|ANSWER|MY CHOICE) IS"
        r"|(?:^|[\n.!]|\b(?:SO|THEREFORE|THUS),?) ?I(?:LL| WILL)? (?:CHOOSE|PLAY|PICK|GO WITH))"
        r"\W*(?:(?:TO|MOVE|PLAY|THE)\W+)*\Z"
    ),
)
_LATER_MARK = re.compile(
    r"(?:\n ?(?:MOVE|ANSWER|ACTION) ?:|FINAL (?:ANSWER|MOVE) ?(?::|IS)|BOXED|<ANSWER>) ?\S"
)
_LABEL = r"(?:(?:FINAL )?(?:MOVE|ANSWER|ACTION) ?:\W*){1,2}"
_STARTS_WITH_LABEL = re.compile(rf"(?:^|\n|[A-Z>].{{0,2}}[.!] )[^\w\n+•-]*(?:BOXED\W*)?{_LABEL}\Z")
_ONLY_LABEL = re.compile(rf"\W*(?:(?:OR|AND|THEN)\W+)?{_LABEL}")
_NO_MORE_WORDS = re.compile(r"(?: ?\([^\n()]*\))?\W*")
_LISTED = re.compile(r"(?::\W*|\n ?[-+•] ?)\Z")  # The move follows a colon or a bullet.
_RULED_OUT = re.compile(
    r"\b(?:NOT|DONT|CANT|CANNOT|WONT|NEVER|AVOID|NO NEED TO|INSTEAD OF|RATHER THAN) "
    r"(?:(?:PLAY|MOVE|PLAYING|MOVING|THE) )*\Z"
)
_DOUBT_BEFORE = re.compile(
    r"\b(?:NOT|DONT|CANT|CANNOT|WONT|SHOULDNT|WOULDNT|NEVER|IF)\b(?!.*\bBUT\b)[^\n.!?,;:]*\Z"
)
_DOUBT_AFTER = re.compile(
    r" ?(?:\?|(?:IS|WAS|WOULD BE) (?:NOT|ILLEGAL|BAD|A MISTAKE)|ISNT|(?:WOULD )?LOSES?\b)"
)

_ARROW = re.compile(
    r"\\(?:TO|(?:LONG)?RIGHTARROW|MAPSTO|GT|TEXTGREATER)(?![A-Z])|(?:[-=\u2010-\u2014]{1,2})?&GT;"
    r"|[-=\u2010-\u2014]{1,2}>|[→⇒⟶➔➜➡]"
)
_MARKUP = re.compile(r"\\(?:TEXT|MATH)[A-Z]{0,4}\{?|</?(?:B|I|EM|STRONG|CODE)>|[*`'\"$#}\u2018-\u201d\\]")
_MOVE_FIELDS = ("move", "action", "answer", "best_move", "final_move", "final_answer")


class _Mention(NamedTuple):
    """One place where the answer mentions a move."""

    card: int | None
    action: int | None  # This is None if the mention names no single column.
    mark: int  # Lower is clearer: an index into _MARKS, then a move alone on its line, then any other.
    is_listed: bool  # The move is an item of a list, so it may be only an alternative.
    in_doubt: bool
    is_labelled: bool  # The line or sentence starts with "Move:".
    start: int
    end: int


def move_from_answer(answer: str, *, rules: Rules = SCORPION) -> int:
    """Find the move that a free-form answer chooses.

    The answer may include reasoning, use Markdown, or spell a move as `9♥ to 3`. A final line such as `Move:
    9H>3` always decides. Otherwise, if the answer mentions several moves, the last one must be marked as the
    choice more clearly than the others. Text inside a reasoning model's thinking tags is ignored.

    Args:
        answer: The text of the answer.
        rules: The rules of the game, so that an error message names only columns that exist.

    Returns:
        The action number. The move is not checked for legality.

    Raises:
        InputError: If the answer does not choose exactly one move. The message can be shown to the model.
    """
    if not isinstance(answer, str):
        raise InputError(f"an answer is text, not {brief(answer)}")
    if len(answer) > MAX_ANSWER:
        raise InputError(f"an answer is at most {MAX_ANSWER:,} characters long")
    columns = checked_rules(rules).columns
    text = _normalised(_from_json(without_thoughts(answer)))
    mentions = [found for match in _MOVE.finditer(text) if (found := _mention(text, match))]
    placed = {one.card for one in mentions if one.action not in (None, DEAL)}
    # "9H goes onto TH" explains the move 9H>3, so it does not count as a second move.
    mentions = [one for one in mentions if one.action is not None or one.card not in placed]
    if not mentions:
        raise InputError("it names no move")
    last = mentions[-1]
    if _LATER_MARK.search(text, last.end):
        raise InputError("what it gives as its answer is not a move")
    if last.action is None:
        raise InputError(f"it does not name one column, by its number from 1 to {columns}")
    mark = min(one.mark + one.is_listed for one in mentions if one.action == last.action)
    rivals = [one for one in mentions if one.action != last.action and one.mark <= mark]
    if rivals and not _ends_with_choice(text, last, rivals[-1]):
        other = rivals[-1].action
        names = f", such as {action_to_text(other)} and {action_to_text(last.action)}" if other else ""
        raise InputError(f"it names more than one move{names}")
    if last.in_doubt:
        raise InputError(f"it names {action_to_text(last.action)}, but does not choose it")
    return last.action


def _ends_with_choice(text: str, last: _Mention, rival: _Mention) -> bool:
    """Return whether the answer ends with one "Move:" line. Several in a row are a list, not a choice."""
    in_a_run = rival.is_labelled and _ONLY_LABEL.fullmatch(text, rival.end, last.start)
    return last.is_labelled and not in_a_run and bool(_NO_MORE_WORDS.fullmatch(text, last.end))


def _from_json(answer: str) -> str:
    """If the answer is a JSON object with one move field, return that field. Otherwise return the answer."""
    try:
        fields = json.loads(answer.strip().strip("`").removeprefix("json"), object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return answer
    if not isinstance(fields, tuple):
        return answer
    moves = [value for key, value in fields if key.lower() in _MOVE_FIELDS and isinstance(value, str)]
    moves = [move for move in moves if move.lower() != "move"]  # Skip {"action": "move", "card": ...}.
    if not moves and (named := dict(fields)).keys() >= {"card", "column"}:
        moves = [f"{named['card']}>{named['column']}"]
    return moves[0] if len(moves) == 1 else answer


def _normalised(answer: str) -> str:
    """Convert to upper case, remove markup, and standardise arrows, spaces, bullets and column names."""
    text = plain(re.sub(r" (?=[♣♧♦♢♥♡♠♤])|\bas(?= to| on| in)", "", answer))
    text = re.sub(r"(?m)^ {0,8}\* ", "- ", text.replace("</ANSWER>", "\n"))
    text = re.sub(r"\\[,;:!]|~(?=[\w\\])", " ", _ARROW.sub(">", text))
    text = re.sub(r" ?\\(CLUB|DIAMOND|HEART|SPADE)SUIT", lambda suit: suit[1][0], text)
    text = _MARKUP.sub("", text)
    text = re.sub(r"[^\S\n]+", " ", text.replace("_", " "))
    for number, (ordinal, word) in enumerate(zip(_ORDINALS, _CARDINALS, strict=True), 1):
        spelt = rf"\b(?:(?:{ordinal}|{number}{ordinal[-2:]}) COLUMN|COLUMN {word})\b"
        text = re.sub(spelt, f"COLUMN {number}", text)
    return text


def _mention(text: str, match: re.Match[str]) -> _Mention | None:
    start, end = match.span()
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if _RULED_OUT.search(before):
        return None
    alone = not re.search(r"\w", before.rpartition("\n")[2] + after.partition("\n")[0])
    marks = [*(mark.search(before) for mark in _MARKS), alone, True]
    mark = next(place for place, found in enumerate(marks) if found)
    in_doubt = bool(_DOUBT_AFTER.match(after) or (mark >= len(_MARKS) and _DOUBT_BEFORE.search(before)))
    is_listed = mark == len(_MARKS) and bool(_LISTED.search(before))
    setting = (mark, is_listed, in_doubt, bool(_STARTS_WITH_LABEL.search(before)), start, end)
    if match["rank"] is None:
        return _Mention(None, None if match["form"] else DEAL, *setting)
    suit = SUIT_LETTERS.index(match["suit"].split()[-1][0])
    card = RANKS * suit + _RANK_NUMBERS[match["rank"]]
    column = int(match["column"] or match["target_column"] or 0)
    is_complete = 1 <= column <= COLUMNS and not match["more"]
    return _Mention(card, COLUMNS * card + column - 1 if is_complete else None, *setting)
