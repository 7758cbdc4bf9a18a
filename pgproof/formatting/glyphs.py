"""Any Unicode text as input for plain pdflatex, in which no character is markup."""

import re
import unicodedata
from functools import cache
from itertools import batched

_ESCAPES = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\texttt{\char34}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_NATIVE_CHARACTERS = "ßæÆøØœŒłŁı¡¿‘’“”–—…§¶©®°£¥€†‡•"
_T1_ONLY = "đĐðÐþÞ«»„"
"""These, and the ogonek, are missing from LaTeX's default font encoding."""
_MATH_ESCAPES = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {"Σ": r"\sum", "∑": r"\sum", "∏": r"\prod"}
_MATH_ESCAPES |= {"~": r"\sim", "…": r"\ldots", "∫": r"\int", "\xa0": r"\,"}
_MACROS = {
    "unicodechar": r"[2]{{\footnotesize[U+#1]}\allowbreak}",
    "cyrillicchar": r"[1]{\mbox{\font\cyrillic=wncyr10 at\fontdimen6\font\cyrillic\char#1}}",
}
_SYMBOLS = r"""
− -  ± \pm  ∓ \mp  × \times  ÷ \div  · \cdot  ⋅ \cdot  ∘ \circ  ∗ \ast  ⊗ \otimes  ⊕ \oplus  ⊙ \odot
≤ \le  ≥ \ge  ≠ \ne  ≈ \approx  ≡ \equiv  ∼ \sim  ≅ \cong  ∝ \propto  ≪ \ll  ≫ \gg  ⪯ \preceq
⪰ \succeq  ≺ \prec  ≻ \succ  ∈ \in  ∉ \notin  ⊂ \subset  ⊆ \subseteq  ⊃ \supset  ⊇ \supseteq  ∪ \cup
∩ \cap  ∖ \setminus  ∅ \emptyset  ← \leftarrow  → \to  ↦ \mapsto  ↑ \uparrow  ↓ \downarrow
↔ \leftrightarrow  ⇒ \Rightarrow  ⇔ \Leftrightarrow  ∂ \partial  ∇ \nabla  ∞ \infty  √ \surd
∫ \smallint  ∑ \Sigma  ∏ \Pi  ‖ \|  ∣ |  ⟨ \langle  ⟩ \rangle  ⌈ \lceil  ⌉ \rceil  ⌊ \lfloor
⌋ \rfloor  ⊥ \perp  ⊤ \top  ∀ \forall  ∃ \exists  ¬ \neg  ∧ \wedge  ∨ \vee  ′ {}'  ″ {}''  ⋯ \cdots
∎ \blacksquare  ℓ \ell  ⁄ /  µ \mu  ε \varepsilon  φ \varphi  ϕ \phi  ϑ \vartheta  ς \varsigma
λ \lambda  Λ \Lambda  ο o  ℝ \mathbb{R}  ℚ \mathbb{Q}  ℤ \mathbb{Z}  ℕ \mathbb{N}  ℂ \mathbb{C}
""".split()  # noqa: SIM905
_MATH = dict(zip(_SYMBOLS[::2], _SYMBOLS[1::2])) | {
    greek: rf"\mathrm{{{latin}}}" for greek, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX")
}
_ACCENTS = {
    "GRAVE ACCENT": ("`", "grave"),
    "ACUTE ACCENT": ("'", "acute"),
    "CIRCUMFLEX ACCENT": ("^", "hat"),
    "TILDE": ("~", "tilde"),
    "MACRON": ("=", "bar"),
    "BREVE": ("u", "breve"),
    "DOT ABOVE": (".", "dot"),
    "DIAERESIS": ('"', "ddot"),
    "RING ABOVE": ("r", "mathring"),
    "CARON": ("v", "check"),
    "DOUBLE ACUTE ACCENT": ("H", ""),
    "CEDILLA": ("c", ""),
    "OGONEK": ("k", ""),
    "DOT BELOW": ("d", ""),
}
_CYRILLIC = dict(
    zip(
        "абвгдеёжзийклмнопрстуфхцчшщъыьэюяієАБВГДЕЁЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯІЄ",
        b"abvgde\x1b\x19zi\x1aklmnoprstufhcqxw\x7fy~\x0b\x18\x1f\x0c\x0d"
        b"ABVGDE\x13\x11ZI\x12KLMNOPRSTUFHCQXW_Y^\x03\x10\x17\x04\x05",
    )
)
"""Code points in wncyr10, which comes with amssymb's fonts."""
_CLUSTER = re.compile(r".[\u0300-\u036f]*", re.DOTALL)
MAX_UNBROKEN_LENGTH = 24


def _get_math_command(character: str) -> str | None:
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    if character in _MATH or not greek or not "Α" <= character <= "ω":
        return _MATH.get(character)
    return f"\\{greek[2].lower() if greek[1] == 'SMALL' else greek[2].capitalize()}"


def _get_accent(mark: str) -> tuple[str, str]:
    """Return the commands for a combining character in text mode and in math mode, or "" for none."""
    return _ACCENTS.get(unicodedata.name(mark, "").removeprefix("COMBINING "), ("", ""))


def _select_t1(text: str) -> str:
    return rf"{{\fontencoding{{T1}}\selectfont {text}}}"


def _encode_accent(base: str, mark: str) -> str | None:
    text, math = _get_accent(mark)
    if text and base.isascii() and base.isalpha():
        return _select_t1(rf"\k{{{base}}}") if text == "k" else rf"\{text}{{{base}}}"
    return (
        rf"\ensuremath{{\{math}{{{_get_math_command(base)}}}}}" if math and _get_math_command(base) else None
    )


@cache
def _encode_cluster(cluster: str) -> str:
    """Encode a character with its accents. One that pdflatex has no font for is shown by its code point."""
    base, *marks = list(cluster if cluster in _MATH else unicodedata.normalize("NFD", cluster))
    if len(marks) == 1 and unicodedata.combining(marks[0]) and (accented := _encode_accent(base, marks[0])):
        return accented
    if len(cluster) > 1:
        return "".join(map(_encode_cluster, cluster))
    if cluster.isspace():
        return " "
    if cluster.isascii() and cluster.isprintable() or cluster in _NATIVE_CHARACTERS:
        return _ESCAPES.get(cluster, cluster)
    if cluster in _T1_ONLY:
        return _select_t1(cluster)
    if cluster in _CYRILLIC:
        return rf"\cyrillicchar{{{_CYRILLIC[cluster]}}}"
    if math := _get_math_command(cluster):
        return rf"\ensuremath{{{math}}}"
    kind, plain = unicodedata.decomposition(cluster).partition(" ")[0], unicodedata.normalize("NFKC", cluster)
    template = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}", "<fraction>": "%s"}.get(
        kind
    )
    if template:
        return template % "".join(map(_encode_cluster, plain))
    return rf"\unicodechar{{{ord(cluster):04X}}}{{{cluster if cluster.isprintable() else ''}}}"


def escape_latex(text: str) -> str:
    """Escape `text`. A word above MAX_UNBROKEN_LENGTH characters may break across lines."""
    words = []
    for word in re.split(r"(\s+)", text):
        glyphs = [_encode_cluster(cluster) for cluster in _CLUSTER.findall(word)]
        size = MAX_UNBROKEN_LENGTH // (2 if len(glyphs) > MAX_UNBROKEN_LENGTH else 1)
        words.append("\\allowbreak\n".join(map("".join, batched(glyphs, size, strict=False))))
    return _LIGATURE.sub(r"\1\\/", "".join(words))


def typeset_symbol(cluster: str) -> str:
    """Encode a character with its accents for math mode."""
    if command := _MATH_ESCAPES.get(cluster) or len(cluster) == 1 and _get_math_command(cluster):
        return command
    if cluster.isascii() and cluster.isprintable() and cluster not in "\\^`\"'":
        return cluster
    if fraction := re.fullmatch(r"(\d+)⁄(\d+)", unicodedata.normalize("NFKC", cluster)):
        return rf"\tfrac{{{fraction[1]}}}{{{fraction[2]}}}"
    base, *marks = list(unicodedata.normalize("NFD", cluster))
    if len(marks) == 1 and (accent := _get_accent(marks[0])[1]):
        return rf"\{accent}{{{typeset_symbol(base)}}}"
    return rf"\text{{{_encode_cluster(cluster)}}}"


def list_glyph_macros(latex: str) -> list[str]:
    """Return the definitions of the macros for foreign characters that `latex` uses."""
    return [rf"\providecommand{{\{name}}}{body}" for name, body in _MACROS.items() if f"\\{name}" in latex]
