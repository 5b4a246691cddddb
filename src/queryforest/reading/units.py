"""Units of measurement and of money. Only known ones count, so that `5k` or `3 to 4` never passes for 5 or 3."""

import re
import unicodedata
from collections import Counter

_METRIC = "g|m|[lL]|s|mol|M|Pa|bar|N|J|Wh?|V|Ah?|Hz|S|Ω|[oO]hm|F|H|T|K|eV|Da|Bq|Gy|Sv|I?U|[eE]q|cal|t|Nm|P|St|lm|lx|B"
_OTHER = (
    r"%|‰|°[CF]?|deg ?[CF]?|°?Bx|pp[mbt]v?|[kp]si|psf|pcf|atm|[tT]orr|mmHg|lbf?s?|kgf|oz|in|ft|yd|mi|gal|ha|cc|Å|"
    r"sec|min|h|hrs?|d|yrs?|(?:second|minute|hour|day|week|month|year)s?|rpm|mph|dBA?|hp|[NF]TU|CFU|cfu|MPN|"
    r"cells|copies|H[VB]|HR[ABC]|(?:wt|vol|mol|at)\.? ?%|[MGK]pa|[mkg]pa|KPa|MPA|Kg|KG|"
    r"pH|bpm|mOsm|[fp]L|phr|mils?|kph|cSt|Btu|BTU|tons?|tonnes?|(?:gram|meter|metre|liter|litre)s?|"
    r"kilograms?|pounds?|inch(?:es)?|feet|miles?|cycles?|points?|units?|pcs|mins|secs"
)
_PART = rf"(?:(?:[nμumcdk]?m|in|ft|yd|s)[23]|(?:[pnμumcdhkMG]?(?:{_METRIC})|{_OTHER})(?:-[1-3])?)"
_BASIS = r"\(?(?:[wvm]/[wvm]|[dwf]w|[DWF]W|DM|TS|dry|wet)\)?"  # as in mg/kg dw
_UNIT = re.compile(rf"/?{_PART}(?:(?: ?[/·⋅*] ?(?:100 ?)?|[ .]){_PART}){{0,4}}(?: {_BASIS})?")
_SPLIT = re.compile(r"(.*?[0-9])(\s*)((?![eE][+-]?[0-9])(?:[^\W0-9]|[%‰°℃℉/]).*)")
_MULTIPLES = ("K", "m", "M", "MM", "B", "T")  # as in 5M, for five million
_LONGEST = 80  # characters of a cell
_PERCENT = "%"  # It is a part of the number, which it divides by 100.

_MONEY = r"(?:US|AU|CA|NZ|HK|MX|NT|R|A|C|S)?[$€£¥₹₩₽₺₪₫₴₦₱฿\uffe5\uff04\uffe1\uffe6]|"
_MONEY += "USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR"
_MONEY_WORDS = (
    r"z[łl]|K[čc]|[kK]r\.?|Ft|lei|S?Fr\.|[Ee]uros?|Rs\.?|Rp\.?|TL|(?:\u0440\u0443\u0431|\u0433\u0440\u043d|лв)\.?|円|元|원|"
    "CZK|HUF|RON|BGN|ISK|RUB|UAH|TRY|CNY|RMB|HKD|TWD|KRW|SGD|NZD|THB|IDR|MYR|VND|BRL|MXN|ARS|CLP|ZAR|NGN|AED|SAR|ILS"
)
# Without a space, a word before a number makes a code, such as Rs123.
MONEY_BEFORE, MONEY_AFTER = rf"(?:{_MONEY}|(?:{_MONEY_WORDS}) )", rf"(?:{_MONEY}|{_MONEY_WORDS})"
CURRENCY = rf"^[+(-]?({MONEY_BEFORE})|[0-9.,) \u00a0\u202f-]({MONEY_AFTER})\)?$"
_CURRENCY = re.compile(CURRENCY)
_SIGNS = {"$": "usd us$", "€": "eur euro euros", "£": "gbp", "¥": "jpy 円", "₹": "inr", "zł": "pln zl", "Kč": "czk kc"}
_SIGN_OF = {word: sign for sign, words in (_SIGNS | {"kr": "kr", "CHF": "fr sfr"}).items() for word in words.split()}


def as_currency(text: str) -> str:
    """In one spelling, so that `EUR` is `€`."""
    plain = unicodedata.normalize("NFKC", text).strip(". ")
    return _SIGN_OF.get(plain.lower(), plain)


def as_unit(text: str) -> str | None:
    """In one spelling, so that `µg/l` is `ug/L`. None if it is no known unit."""
    plain = unicodedata.normalize("NFKC", text.strip()).replace("^", "").replace("\u2212", "-")
    if not _UNIT.fullmatch(plain):
        return None
    plain = re.sub(r"\b([pnμumcdh]?)l\b", r"\1L", re.sub(r" ?/ ?", "/", plain))
    return re.sub(r"\b(?:Mpa|MPA|mpa)\b", "MPa", re.sub(r"\bu(?=\w)", "μ", plain))


def split_unit(cell: str) -> tuple[str, str | None]:
    """What is to be read as a number, and its unit. A currency stays, since `read_numbers` takes it anywhere."""
    if len(cell) <= _LONGEST and (money := _CURRENCY.search(cell.strip())):
        return cell, as_currency(money[1] or money[2])
    found = _SPLIT.fullmatch(cell.strip()) if len(cell) <= _LONGEST else None
    if not found or (not found[2] and found[3] in _MULTIPLES) or not (unit := as_unit(found[3])):
        return cell, None
    return cell if unit == _PERCENT else found[1], unit


def unit_faults(units: dict[str, str | None]) -> tuple[str | None, dict[str, str]]:
    """From the unit of each number, the usual one, and what is wrong with each number that does not have it."""
    counts = Counter(filter(None, units.values()))
    if not counts:
        return None, {}
    usual = counts.most_common(1)[0][0]
    shown = usual == _PERCENT or re.fullmatch(MONEY_AFTER, usual)  # A spreadsheet shows 0.05 as 5%, and 5 as €5.
    fitting = (usual, None) if shown else (usual,)
    return usual, {
        cell: f'"{cell}" {f"is in {unit}" if unit else "has no unit"}, and other numbers are in {usual}.'
        for cell, unit in units.items()
        if unit not in fitting
    }
