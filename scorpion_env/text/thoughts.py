"""Remove the reasoning blocks and control tokens from a language model's output."""

import re

_WORD = r"(?:seed:)?(?:think|thinking|thought|reason|reasoning)"
_OPENS = re.compile(
    rf"<{_WORD}>|◁think▷|\[think\]"  # DeepSeek, Qwen, EXAONE and Seed; Kimi; Magistral
    r"|<\|(?:begin_of_thought|start_thinking)\|>"  # JoyAI; Command
    r"|<\|channel\|?>(?:analysis|commentary|thought)"  # gpt-oss; Gemma
    r"|(?-i:\A\s*(?:assistant)?analysis(?![\s:]))",  # gpt-oss, decoded without its special tokens
    re.IGNORECASE,
)
_CLOSES = re.compile(
    rf"</{_WORD}>|◁/think▷|\[/think\]"
    r"|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final|<channel\|>"
    r"|(?-i:assistantfinal|\A\s*final(?=[A-Z0-9*]|deal))"
    r"|\[begin final response\]|here(?: is|'s) my response:",  # Apriel; Granite
    re.IGNORECASE,
)
_CONTROL_TOKEN = re.compile(
    r"<[|\uff5c][^<>\n]{1,40}[|\uff5c]>|<(?:/s|(?:seed:)?eos|end_of_turn|turn\||/?response)>"
    r"|\[end final response\]",
    re.IGNORECASE,
)


def without_thoughts(output: str) -> str:
    """Return the output without its reasoning blocks and control tokens.

    A block that is never closed was cut off, so it runs to the end. A block that is never opened began in the
    chat template, so it runs from the start.
    """
    *closed, rest = _CLOSES.split(output)
    said: list[str] = []
    for part in closed:
        before, *thoughts = _OPENS.split(part, maxsplit=1)
        if thoughts:
            said.append(before)
        else:
            said.clear()
    said.append(_OPENS.split(rest, maxsplit=1)[0])
    return _CONTROL_TOKEN.sub("\n", "\n".join(said))
