"""Leaving out the branches that a shader's constants rule out.

A driver would drop them too, but only after it has inlined all that they call, which takes most of its time.
"""

import re
from functools import lru_cache
from types import CodeType

_CONSTANT = re.compile(r"^const ([A-Z_]+) = ([^;]+);", re.MULTILINE)
# An `if` whose body has lines of its own, up to the brace at the same depth, and then any plain `else`.
_BRANCH = re.compile(
    r"^( +)if (.*) \{\n((?:\1 .*\n|\n)*)\1\}(?: else \{\n((?:\1 .*\n|\n)*)\1\})?", re.MULTILINE
)
_ONLY_CONSTANTS = re.compile(r"(?:[A-Z_]+\b|\d+u\b|true\b|false\b|&&|\|\||[=!<>]=|[ !<>()&])+")
_AS_PYTHON = {"&&": " and ", "||": " or ", "!": " not ", "true": "True", "false": "False", "u": ""}


def constants_in(source: str) -> dict[str, int]:
    """Return those constants that are bools or unsigned numbers, given outright or by comparing others."""
    constants: dict[str, int] = {}
    for name, expression in _CONSTANT.findall(source):
        if (value := _value(expression, constants)) is not None:
            constants[name] = value
    return constants


def pruned(source: str, constants: dict[str, int]) -> str:
    """Return WGSL with each branch that can never be taken left empty."""

    def emptied(branch: re.Match[str]) -> str:
        indent, condition, body, other = branch.groups()
        is_taken = _value(condition, constants)
        if any(_value(term, constants) == 0 for term in _terms_of(condition)):
            is_taken = False
        text = f"{indent}if {condition} {{\n{'' if is_taken == 0 else pruned(body, constants)}{indent}}}"
        return text if other is None or is_taken else f"{text} else {{\n{pruned(other, constants)}{indent}}}"

    return _BRANCH.sub(emptied, source)


@lru_cache(maxsize=1024)
def _terms_of(condition: str) -> list[str]:
    """Return what `&&` joins at the top of a condition. WGSL lets no `||` stand beside it there."""
    terms: list[str] = []
    for part in condition.split(" && "):
        is_in_brackets = terms and terms[-1].count("(") > terms[-1].count(")")
        terms.append(f"{terms.pop()} && {part}" if is_in_brackets else part)
    return terms


def _value(expression: str, constants: dict[str, int]) -> int | None:
    code = _compiled(expression)
    if code is None or not constants.keys() >= set(code.co_names):
        return None
    return eval(code, {}, constants)


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> CodeType | None:
    """Return an expression of constants, comparisons and logic as Python, or None for any other."""
    if not _ONLY_CONSTANTS.fullmatch(expression):
        return None
    python = re.sub(r"&&|\|\||!(?!=)|true|false|u", lambda word: _AS_PYTHON[word[0]], expression)
    return compile(python.strip(), "<WGSL>", "eval")
