"""Prose with Unicode formulas, as in statements and lemmas, converted to LaTeX with real mathematics.

Formulas are detected by a heuristic, but it selects only the font: every character is printed, and
none is read as a command.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from pgproof.formatting.glyphs import escape_latex, typeset_symbol
from pgproof.formatting.literals import LITERAL, decode_literals

MAX_UNBROKEN_LENGTH = 30
"""A longer formula may break after a comma, and a longer number after any group of its digits."""

_PARENTHESIZED = r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))*"
_BRACED = r"(?:[^{}]|\{[^{}]*\})*"
SCRIPT = re.compile(
    rf"(?<=\S)(?:_(?:\{{({_BRACED})\}}|([a-z0-9]+′?|[A-Zα-ω∞*][\u0300-\u036f]?′?))"
    rf"|\^(?:\{{({_BRACED})\}}|\(({_PARENTHESIZED})\)|([−±]?[A-Za-z0-9α-ωℓ*]+′?)))"
)
"""A subscript or a superscript, such as _a, _{s,a} or ^(1−σ). The group that matches is its content."""
_MATH_TOKEN = re.compile(
    rf"(?P<script>{SCRIPT.pattern})|(?P<mark>(?<=[^\s(])[*'′])|(?P<literal>{LITERAL.pattern})"
    r"|(?P<name>`\w+`)"
    rf"|(?P<root>√(?:\({_PARENTHESIZED}\)|\d+|[A-Za-zα-ω](?:_[a-z]\b)?))"
    r"|(?P<number>\d+(?:,\d{{3}}\b)*(?:\.\d+)?(?:e[-+]?\d+)?)"
    r"|(?P<letters>[A-Za-z]+(?![\u0300-\u036f]))|.[\u0300-\u036f]*"
)
_BUILT_IN_FUNCTIONS = "log|exp|max|min|sup|inf|lim|limsup|liminf|det|ker|dim|sin|cos|tanh|cosh|sinh"
_FUNCTIONS = re.compile(f"{_BUILT_IN_FUNCTIONS}|softmax|argmax|diag|tr|Var|Cov|KL")
_QUANTITIES = re.compile("gap|steps?|constant|shift")
_PREPOSITIONS_AND_VERBS = "is|of|in|on|at|to|by|or|as|if|and|are|has|for|with|from|that"
_SHORT_WORDS = re.compile(
    f"{_PREPOSITIONS_AND_VERBS}|an|be|do|it|no|so|up|we|add|all|any|but|can|fix|get|its|let|may|nor|not|now"
    "|off|one|put|run|say|set|sum|the|two|use|was|end|row|law|fit|box|map|see|yet|cut|big|old|new",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ÿ]+(?:(?:[-–]|['’](?=[a-z]))[A-Za-zÀ-ÖØ-öø-ÿ]+)*")
_TEXT = re.compile(r"[A-Z]\d+|[–—]?")
_OPERATOR = re.compile("[-−+=<>≤≥≠≈∈∉×→←↦∝~≡⊂⊆]")
_WORD_AFFIXES = re.compile(
    r"(“?)(.*?)((?:'s|(?<=[a-z]{2}s)'|-[A-Za-z]{2,}[a-z-]*)[.,;:)”]*|[.,;:?”]*)", re.DOTALL
)


@dataclass
class _Atom:
    base: str
    subscript: str = ""
    superscript: str = ""

    def __str__(self) -> str:
        scripts = (("_", self.subscript.strip()), ("^", self.superscript.strip()))
        return self.base + "".join(
            f"{sign}{text}" if len(text) == 1 else f"{sign}{{{text}}}" for sign, text in scripts if text
        )


def _concatenate_latex(left: str, right: str) -> str:
    """Insert a space where `right` would lengthen the name of a command that ends `left`."""
    needs_space = right[:1].isalpha() and re.search(r"\\[A-Za-z]+\Z", left[-30:])
    return f"{left} {right}" if needs_space else left + right


def _typeset_number(text: str) -> str:
    mantissa, _, exponent = text.replace(",", "{,}").partition("e")
    if len(mantissa) > MAX_UNBROKEN_LENGTH:
        mantissa = re.sub(r"\d{10}(?=\d)", "\\g<0>\\\\allowbreak\n", mantissa)
    if not exponent:
        return mantissa
    return ("" if mantissa == "1" else rf"{mantissa}\cdot ") + f"10^{{{int(exponent)}}}"


def _typeset_letters(letters: str) -> str:
    if _FUNCTIONS.fullmatch(letters):
        return (
            f"\\{letters}" if re.fullmatch(_BUILT_IN_FUNCTIONS, letters) else rf"\operatorname{{{letters}}}"
        )
    is_word = letters == "gap" or re.search("[a-z]{4}", letters)
    return rf"\mathrm{{{letters}}}" if is_word else letters


def typeset_literal(text: str) -> str:
    """Return `text` as upright text, for use inside or outside a formula."""
    return rf"\textup{{{escape_latex(text)}}}"


def _typeset_argument(text: str) -> str:
    """Typeset the argument of a script or a root, without the brackets that delimit it."""
    return typeset_formula(text[1:-1] if text[0] in "({" else text)


def typeset_formula(formula: str) -> str:
    """Return `formula` as LaTeX for math mode."""
    atoms = [_Atom("")]
    for match in _MATH_TOKEN.finditer(formula):
        token, last = match[0], atoms[-1]
        style, _, _ = unicodedata.decomposition(token[0]).partition(" ")
        if match["script"] or match["mark"] or style in ("<super>", "<sub>"):
            if match["script"]:
                content = _typeset_argument(token[1:])
            else:
                plain = unicodedata.normalize("NFKC", token)
                content = {"'": r"\prime", "′": r"\prime", "T": r"\top"}.get(plain) or typeset_formula(plain)
            if token[0] == "_" or style == "<sub>":
                last.subscript = _concatenate_latex(last.subscript, content)
            else:
                last.superscript = _concatenate_latex(last.superscript, content)
        elif match["literal"]:
            atoms.append(_Atom(decode_literals(token, typeset_literal)))
        elif match["name"]:
            atoms.append(_Atom(_escape_words(token)))
        elif match["root"]:
            atoms.append(_Atom(rf"\sqrt{{{_typeset_argument(token[1:])}}}"))
        elif match["number"]:
            atoms.append(_Atom(_typeset_number(token)))
        elif match["letters"]:
            atoms.append(_Atom(_typeset_letters(token)))
        elif token == "," and len(decode_literals(formula)) > MAX_UNBROKEN_LENGTH:
            atoms.append(_Atom(r",\allowbreak"))
        else:
            atoms.append(_Atom(typeset_symbol(token)))
    text = ""
    for atom in atoms:
        text = _concatenate_latex(text, str(atom))
    return text


def _is_formula(word: str, previous: str, following: str) -> bool:
    """Return whether `word` is mathematics. `following` is the next word, or the punctuation before it."""
    core = word.strip("()")
    is_operand = bool(_OPERATOR.fullmatch(previous) or _OPERATOR.fullmatch(following))
    if LITERAL.fullmatch(core) or re.fullmatch(r"`\w+`", core):
        return is_operand
    if _TEXT.fullmatch(core) or word == "(i)":
        return False
    if not _WORD.fullmatch(core):
        return True
    if core in ("a", "A"):
        return is_operand or bool(re.fullmatch(rf"{_PREPOSITIONS_AND_VERBS}|[.,;:].*", following))
    if _SHORT_WORDS.fullmatch(core):
        return False
    if len(core) == 1 or _FUNCTIONS.fullmatch(core) or re.fullmatch("[A-Z][a-z]|[a-z][A-Z]+", core):
        return True
    return is_operand and (len(core) <= 3 or bool(_QUANTITIES.fullmatch(core)))


def _count_open_brackets(text: str) -> int:
    return sum(map(text.count, "([{⟨")) - sum(map(text.count, ")]}⟩"))


def _split_words(prose: str) -> list[str]:
    """Split at spaces. Those inside a script become no-break spaces, as in Σ_{f neutral}."""
    return SCRIPT.sub(lambda script: script[0].replace(" ", "\xa0"), prose).split(" ")


def _classify_words(prose: str) -> Iterator[tuple[bool, str]]:
    """Yield the consecutive pieces of `prose`, each with whether it is mathematics."""
    words = [match.groups() for word in _split_words(prose) if (match := _WORD_AFFIXES.fullmatch(word))]
    padded = ["", *(word for _, word, _ in words), ""]
    flags = [
        _is_formula(word, padded[k], suffix or padded[k + 2]) for k, (_, word, suffix) in enumerate(words)
    ]
    depth = 0
    for k, ((prefix, word, suffix), is_formula) in enumerate(zip(words, flags, strict=True)):
        is_last = k + 1 == len(words)
        depth = max(depth + _count_open_brackets(word), 0) if is_formula else 0
        is_continued = is_formula and not is_last and flags[k + 1]
        is_joined = is_continued and (not suffix or depth > 0 and suffix in ",;:")
        yield from ((False, prefix), (is_formula, word), (is_joined, suffix + " " * (not is_last)))


def _escape_words(text: str) -> str:
    return re.sub(r"\\textasciigrave\{\}(.*?)\\textasciigrave\{\}", r"\\texttt{\1}", escape_latex(text))


def typeset_prose(prose: str, typeset_words: Callable[[str], str] = _escape_words) -> str:
    """Return `prose` as LaTeX. `typeset_words` converts the text between formulas and literals."""
    pieces = []
    for is_formula, group in groupby(filter(itemgetter(1), _classify_words(prose)), itemgetter(0)):
        text = "".join(piece for _, piece in group)
        if is_formula:
            depth = _count_open_brackets(text)
            opening = "(" if depth > 0 and text.startswith("(") else ""
            closing = ")" if depth < 0 and text.endswith(")") else ""
            formula = typeset_formula(text.removeprefix(opening).removesuffix(closing))
            pieces.append(f"{opening}${formula}${closing}")
        else:
            pieces += [
                decode_literals(part, typeset_literal) if k % 2 else typeset_words(part)
                for k, part in enumerate(re.split(f"({LITERAL.pattern})", text))
            ]
    return "".join(pieces)
