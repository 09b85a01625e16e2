"""A LaTeX formula as plain Unicode text. A command that is not known stays as it was written.

pylatexenc names the symbols. Its own conversion is not used for the rest, because it drops the
brackets that the meaning rests on: `\\frac{a+b}{c}` would read a+b/c.
"""

import re
import unicodedata
from collections import deque
from functools import lru_cache

_TOKEN = re.compile(r"\\(?:begin|end)\{[a-zA-Z*]+\}|\\[a-zA-Z]+|\\.|\s+|.", re.DOTALL)
_SCRIPTS = {
    "^": dict(zip("0123456789+-−=()niTxk∘'′*", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱᵀˣᵏ°′′*", strict=True)),
    "_": dict(zip("0123456789+-−=()aeijkmnotx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑᵢⱼₖₘₙₒₜₓ", strict=True)),
}
_SYMBOLS = {
    "\\": "\n",
    "|": "‖",
    "%": "%",
    "ne": "≠",
    "implies": "⇒",
    "iff": "⇔",
    "land": "∧",
    "lor": "∨",
    "neg": "¬",
    "degree": "°",
    "mod": " mod ",
    "bmod": " mod ",
    **{
        name: name for name in ("det", "gcd", "dim", "ker", "deg", "arg", "sec", "csc", "cot", "Pr")
    },
}
_LAYOUT = re.compile(
    r"left|right|middle|[Bb]igg?[lr]?|(?:display|text)style|(?:no)?limits|nonumber|hline"
)
_WRAPPERS = re.compile(
    r"text(?:bf|it|rm|tt)?|math(?:rm|it|bf|sf|tt)|operatorname|boxed|boldsymbol|mbox"
)
_ALPHABETS_AND_ACCENTS = (
    "mathbb",
    "mathcal",
    "mathfrak",
    "hat",
    "bar",
    "vec",
    "tilde",
    "dot",
    "ddot",
)
_BRACKETS = {
    "pmatrix": "()",
    "bmatrix": "[]",
    "vmatrix": "||",
    "matrix": "[]",
    "array": "[]",
    "cases": "{}",
}
_ONE_TERM = re.compile(r"[\d.]+|[∂d√]?[^\W\d_][⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ₀-₉]*!?|√?\d+!?|√?\([^()]*\)|∞")
_STARTS_A_FACTOR = re.compile(
    r"[\w(^]|\\(?!right|end|quad|qquad|text|[lgn]eq?$|approx|times|cdot|pm|\W)"
)


def as_text(latex: str) -> str:
    try:
        text = _sequence(deque(_TOKEN.findall(latex)), until="")
    except RecursionError:
        return latex
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines)) or latex


def _sequence(tokens: deque[str], until: str, cell_gap: str = " ") -> str:
    pieces: list[str] = []
    while tokens and (token := tokens.popleft()) != until:
        piece = cell_gap if token == "&" else _element(token, tokens)
        if token.endswith("frac") and "/" in piece:
            follows = next((t for t in tokens if not t.isspace()), "")
            precedes = pieces[-1][-1:] if pieces else ""
            if precedes.isalnum() or precedes == "/" or _STARTS_A_FACTOR.match(follows):
                piece = f"({piece})"
        # `2\sin\theta` needs the spaces that TeX would set.
        is_function = token == f"\\{piece}" and len(piece) > 1
        before = " " if is_function and pieces and pieces[-1][-1:].isalnum() else ""
        after = " " if is_function and tokens and tokens[0] not in ("(", "^", "_", "\\left") else ""
        pieces.append(before + piece + after)
    return "".join(pieces)


def _argument(tokens: deque[str]) -> str:
    while tokens and tokens[0].isspace():
        tokens.popleft()
    return _element(tokens.popleft(), tokens).strip() if tokens else ""


def _element(token: str, tokens: deque[str]) -> str:
    if token == "{":
        return _sequence(tokens, "}")
    if token in _SCRIPTS:
        return _script(token, _argument(tokens))
    if token.startswith("\\begin{"):
        return _environment(token[7:-1], tokens)
    if token.startswith("\\") and len(token) > 1:
        return _command(token[1:], tokens)
    return " " if token.isspace() or token == "~" else token


def _command(name: str, tokens: deque[str]) -> str:
    if name in ("frac", "dfrac", "tfrac", "cfrac"):
        return f"{_term(_argument(tokens))}/{_term(_argument(tokens))}"
    if name == "binom":
        return f"C({_argument(tokens)}, {_argument(tokens)})"
    if name == "not":  # The stroke goes through the sign that follows.
        return unicodedata.normalize("NFC", f"{_argument(tokens)}\u0338")
    if name == "overline":
        return "".join(f"{letter}\u0305" for letter in _argument(tokens))
    if name == "pmod":
        return f" (mod {_argument(tokens)})"
    if name == "sqrt":
        degree = _script("^", _sequence(tokens, "]")[1:]) if tokens and tokens[0] == "[" else ""
        return f"{degree}√{_term(_argument(tokens))}"
    if _WRAPPERS.fullmatch(name):
        return _element(tokens.popleft(), tokens) if tokens else ""
    if _LAYOUT.fullmatch(name):
        if tokens and tokens[0] == "." and name in ("left", "right"):
            tokens.popleft()
        return ""
    if name in _ALPHABETS_AND_ACCENTS:
        letters = _argument(tokens)
        return _symbol(f"\\{name}{{{letters}}}") if letters.isalnum() else f"{name}({letters})"
    symbol = _SYMBOLS.get(name) or _symbol(f"\\{name}")
    if (symbol and "%s" not in symbol) or name == "!":
        return symbol
    written = f"\\{name}"
    while tokens and tokens[0] == "{":
        written += f"{{{_argument(tokens)}}}"
    return written


def _environment(name: str, tokens: deque[str]) -> str:
    if name == "array":
        _argument(tokens)  # The columns' alignment.
    brackets = _BRACKETS.get(name)
    body = _sequence(tokens, f"\\end{{{name}}}", ", " if brackets else " ")
    if not brackets:
        return body
    rows = (re.sub(r"[ ,]*, ", ", ", row).strip() for row in body.split("\n"))
    return brackets[0] + "; ".join(filter(None, rows)) + brackets[1]


def _script(sign: str, text: str) -> str:
    letters, tight = _SCRIPTS[sign], text.replace(" ", "")
    if tight and all(character in letters for character in tight):
        return "".join(letters[character] for character in tight)
    return f"{sign}{text}" if len(text) <= 1 else f"{sign}({text})"


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


@lru_cache(maxsize=1024)
def _symbol(latex: str) -> str:
    # Imported late: most replies need none of its tables.
    from pylatexenc.latex2text import LatexNodes2Text  # type: ignore[import-untyped]

    try:
        return str(LatexNodes2Text().latex_to_text(latex))
    except Exception:  # It fails in several ways on a command that lacks its arguments.
        return ""
