"""Fonts for labels in scripts that Matplotlib's own font lacks."""

from contextlib import suppress
from warnings import warn

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text


def _find_missing_glyphs(file: str, characters: set[str]) -> set[str]:
    """Return the `characters` that the font `file` lacks: all of them if it cannot be read."""
    with suppress(OSError, RuntimeError):
        font = get_font(file)
        return {character for character in characters if not font.get_char_index(ord(character))}
    return characters


def add_fallback_fonts(figure: Figure) -> None:
    """Let the figure's texts fall back on installed fonts, and warn once of characters that none has."""
    texts = figure.findobj(Text)
    used = {character for text in texts for character in text.get_text() if not character.isascii()}
    missing, families = _find_missing_glyphs(findfont(FontProperties()), used), []
    for font in sorted(fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        is_regular = (font.style, font.weight) == ("normal", 400) and not font.name.startswith("Last Resort")
        if (
            missing
            and is_regular
            and (remaining_missing := _find_missing_glyphs(font.fname, missing)) != missing
        ):
            missing = remaining_missing
            families.append(font.name)
    for text in texts if families else ():
        text.set_fontfamily([*text.get_fontfamily(), *families])
    if missing:
        sample = " ".join(sorted(missing)[:8])
        warn(f"no installed font has {sample}; an .svg file leaves the font to its viewer", stacklevel=4)
