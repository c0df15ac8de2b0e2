"""When two spellings are one word. Apart from the vocabulary, which loads numerical code."""

import unicodedata


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2019", "'")


def word_key(word: str) -> str:
    """What spellings of one word share: letter case, Unicode form and spacing do not count."""
    return " ".join(plain(word).casefold().split())
