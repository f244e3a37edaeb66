"""A formula's text to statements, each with a syntax tree from Python's own parser.

Python would refuse an attribute called `lambda`, and a step that goes on in an indented line. So
it parses a placeholder for each statement: one line, with every token at its own offset.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Collection, Iterator
from typing import NamedTuple, NoReturn

from mpsgen.errors import did_you_mean, quoted
from mpsgen.formula.tokens import Token, tokenize

MAX_DEPTH = 100
MAX_TERMS = 2_000
TOO_DEEP = (
    f"the formula is nested over the limit of {MAX_DEPTH} levels",
    "split it into named steps",
)

_SYMBOLS = {
    *("+", "-", "*", "/", "//", "%", "**", "<", "<=", ">", ">=", "==", "!="),
    *("and", "or", "not", "if", "else", "(", ")", "[", "]", ",", ":"),
}
_CLOSERS = {"(": ")", "[": "]"}
_SYMBOL_REMEDIES = {
    "^": "write ** for a power, or bitwise_xor(a, b)",
    "&": "write 'and', or bitwise_and(a, b)",
    "&&": "write 'and'",
    "|": "write 'or', or bitwise_or(a, b)",
    "||": "write 'or'",
    "~": "write 'not', or bitwise_not(a)",
    "!": "write 'not'",
    "?": "write where(condition, a, b)",
    "=": "write == to compare; give each step a line of its own, under 'formula: |'",
    ".": "call functions by their plain names, as in exp(x)",
    **dict.fromkeys("\"'", "a string holds only letters, digits and underscores"),
    "\u2212": "write a plain hyphen for minus",
    "\u00d7": "write * to multiply",
}
_AN_OPERAND = "a number, a name or '('"


class SyntaxMistake(Exception):
    def __init__(self, start: int, end: int, message: str, remedy: str) -> None:
        super().__init__(message)
        self.start, self.end, self.message, self.remedy = start, end, message, remedy


class Statement(NamedTuple):
    # The names that it assigns. None do in a formula's result.
    targets: list[Token]
    tokens: list[Token]
    # Its offsets count from the first token.
    tree: ast.expr


def statements(text: str, keywords: Collection[str]) -> Iterator[Statement]:
    """`keywords` are the names by which an argument may be passed."""
    tokens = _within_limits(text)
    at = 0
    while at < len(tokens):
        targets = []
        while tokens[at].kind == "name" and _text_at(tokens, at + 1) == "=":
            targets.append(tokens[at])
            at += 2
            if at == len(tokens):
                _ends_too_soon(tokens[-1], _AN_OPERAND)
        end = _end_of_expression(tokens, at, targets, keywords)
        yield Statement(targets, tokens[at:end], _tree(tokens[at:end]))
        at = end + 1 if _text_at(tokens, end) == ";" else end


def _within_limits(text: str) -> list[Token]:
    tokens: list[Token] = []
    terms = depth = 0
    for token in tokenize(text):
        # A step's name is no term.
        terms += (token.kind != "symbol") - (token.text == "=")
        depth += (token.text in _CLOSERS) - (token.text in _CLOSERS.values())
        if depth >= MAX_DEPTH:
            raise SyntaxMistake(token.start, token.end, *TOO_DEEP)
        if terms > MAX_TERMS or len(tokens) > 10 * MAX_TERMS:
            message = f"the formula is over the limit of {MAX_TERMS:,} terms"
            raise SyntaxMistake(token.start, token.end, message, "name what repeats as a step")
        tokens.append(token)
    return tokens


def _text_at(tokens: list[Token], index: int) -> str:
    return tokens[index].text if index < len(tokens) else ""


def _starts_next_statement(token: Token, step: Token) -> bool:
    """For a token after an operand, outside brackets."""
    if token.text == ";":
        return True
    if token.indent is None:
        return False
    is_outdented = token.indent <= (step.indent or 0)
    return token.starts_operand or (is_outdented and token.text in ("+", "-", "(", "["))


def _end_of_expression(
    tokens: list[Token], start: int, targets: list[Token], keywords: Collection[str]
) -> int:
    """It also finds the mistakes for which Python's own message would not do."""
    closers: list[str] = []
    for index in range(start, len(tokens)):
        token = tokens[index]
        after_operand = index > start and tokens[index - 1].ends_operand
        if after_operand and targets and not closers and _starts_next_statement(token, targets[0]):
            return index
        if token.text == "=" and closers:
            _check_keyword(tokens[index - 1], token, keywords)
        elif token.kind == "symbol" and token.text not in _SYMBOLS:
            _unexpected(token, "an operator" if after_operand else _AN_OPERAND)
        elif after_operand and token.starts_operand:
            remedy = "add an operator such as *; give each step its own line, under 'formula: |'"
            _cannot_stand(token, remedy)
        elif token.text in _CLOSERS:
            closers.append(_CLOSERS[token.text])
        elif token.text in _CLOSERS.values():
            if closers[-1:] != [token.text]:
                _unexpected(token, quoted(closers[-1]) if closers else "an operator")
            closers.pop()
    if not tokens[-1].ends_operand:
        _ends_too_soon(tokens[-1], _AN_OPERAND)
    if closers:
        _ends_too_soon(tokens[-1], quoted(closers[-1]))
    return len(tokens)


def _check_keyword(name: Token, equals: Token, keywords: Collection[str]) -> None:
    if name.text not in keywords:
        _cannot_stand(equals, did_you_mean(name.text, keywords, _SYMBOL_REMEDIES["="]))


def _placeholder(token: Token, before: Token | None) -> str:
    if token.kind == "name":
        return "n" * len(token.text)
    if token.kind == "number":
        return "1" * len(token.text)
    # Python has no `a == not b`.
    if token.text == "not" and before and before.text in ("==", "!="):
        return "~"
    return token.text


def _tree(tokens: list[Token]) -> ast.expr:
    line = ""
    for before, token in zip([None, *tokens], tokens, strict=False):
        line = line.ljust(token.start - tokens[0].start) + _placeholder(token, before)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(line, mode="eval").body
    except (RecursionError, MemoryError):
        raise SyntaxMistake(tokens[0].start, tokens[0].end, *TOO_DEEP) from None
    except SyntaxError as error:
        if "else" in error.msg:
            _ends_too_soon(tokens[-1], "'else'")
        offset = tokens[0].start + (error.offset or len(line)) - 1
        _unexpected(next((each for each in tokens if each.end > offset), tokens[-1]), _AN_OPERAND)


def _unexpected(token: Token, wanted: str) -> NoReturn:
    _cannot_stand(token, _SYMBOL_REMEDIES.get(token.text, f"write {wanted} here"))


def _cannot_stand(token: Token, remedy: str) -> NoReturn:
    raise SyntaxMistake(token.start, token.end, f"{quoted(token.text)} cannot stand here", remedy)


def _ends_too_soon(last: Token, wanted: str) -> NoReturn:
    raise SyntaxMistake(last.end - 1, last.end, "the formula ends too soon", f"add {wanted}")
