"""Fonts for users' symbols, which may be in any script."""

from functools import cache


def legible(text: str) -> str:
    """A character that no installed font has is given by its code, and not drawn as a box."""
    return "".join(x if x.isascii() or font_with(x) else f"U+{ord(x):04X}" for x in text)


@cache
def font_with(characters: str) -> tuple[str, str] | None:
    """The family and the file of an upright font that has them all, by choice matplotlib's own."""
    from matplotlib import font_manager  # slow to import

    fonts = [x for x in font_manager.fontManager.ttflist if not x.name.startswith("Last Resort")]
    for font in sorted(
        fonts, key=lambda x: (x.name != "DejaVu Sans", x.style != "normal", x.weight != 400)
    ):
        try:
            face = font_manager.get_font(font.fname)
        except (OSError, RuntimeError):  # removed since matplotlib listed it
            continue
        if all(face.get_char_index(ord(x)) for x in characters):
            return font.name, font.fname
    return None
