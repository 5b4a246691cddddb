"""What a text is cut into. Stored models name these terms, so a change here needs a new schema format."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese are written without spaces.
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff" + _HAN
# \w leaves out combining marks, and would cut Arabic, Hebrew and Indic words at their vowels.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_SIGNS = "!?@#%&$\u00a2-\u00a5\u20a0-\u20bf\u2600-\u27bf\U0001f300-\U0001faff"  # with currencies and emoji
_TERM = re.compile(f"[{_SIGNS}]|\\d+|(?:[^\\W\\d_]|[{_MARKS}])+")
_RUN, _IDEOGRAPH = re.compile(f"[{_UNSPACED}]+"), re.compile(f"[{_HAN}]")
_LONGEST_WORD, _LONGEST_NUMBER = 30, 12
_SHAPE = "#"  # "#5" stands for any number of five digits. No text can give that term.


def terms(text: str) -> set[str]:
    """A text's words, numbers and signs, and its numbers' lengths. Scripts without spaces give pairs of characters."""
    text, found = unicodedata.normalize("NFKC", text).casefold(), set[str]()
    if not text.isascii():
        for run in _RUN.findall(text):
            found.update(run[at : at + 2] for at in range(max(len(run) - 1, 1)))
            found.update(_IDEOGRAPH.findall(run))
        text = _RUN.sub(" ", text)
    for term in _TERM.findall(text):
        found.add(term[:_LONGEST_WORD])
        if term.isdecimal():
            found.add(f"{_SHAPE}{min(len(term), _LONGEST_NUMBER)}")
    return found


def term_text(term: str) -> str:
    """A term as it reads after "has"."""
    if not (term.startswith(_SHAPE) and (digits := term[1:])):
        return f"'{term}'"
    return f"a number of {digits}{' or more' * (digits == str(_LONGEST_NUMBER))} digit{'s' * (digits != '1')}"


def count_words(text: str) -> float:
    """Where there are no spaces, three characters count as a word."""
    return len(text.split()) + (0 if text.isascii() else sum(len(run) - 1 for run in _RUN.findall(text)) / 3)
