"""Numbers that are written out: in European words, and in Chinese, Japanese and Korean characters."""

import re
from decimal import Decimal

from rag.metrics.text import language_of

SPELLING_LANGUAGES = ("en", "de", "es", "fr", "it", "pt", "nl")  # those that text2num reads
PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4}
DIGITS = str.maketrans("〇零一二两兩三四五六七八九点일이삼사오육칠팔구", "0012223456789.123456789")
POWERS = {"十십": 1, "百백": 2, "千천": 3, "万萬만": 4, "億亿억": 8, "兆조": 12}
PLACES = {character: 10**power for characters, power in POWERS.items() for character in characters}
FRACTION = re.compile(r"\\[dt]?frac\{(\d{1,9})\}\{([1-9]\d{0,8})\}")

# "A quarter of them" is a share. "The first half of 2024", "three quarters of a point" and "in a quarter." are not.
_PART = rf"\b(?:({'|'.join(COUNTS)})[ -]({'|'.join(PARTS)})s?|(?<!a )half)"
_NO_PERIOD = r"(?:(?<!in )(?<!for )|(?=\w+(?:[ -]\w+)? of ))"
_SHARE = re.compile(
    rf"(?i)(?<!first )(?<!second )(?<!last )(?<!the )(?<!and ){_NO_PERIOD}{_PART}(?= of (?!an? |\d)|\.|$)"
)
_STAYS_A_WORD = re.compile(r"(?i)(\b(?:[mb]illi\w+|trillions?)\b|(?<=\d )thousand|(?:\bper |\ba |/)second)")
# These characters are parts of words too, as in 一些 and 千万, so they are a number only before what they count.
_COUNTED = "[年月日天周週个個ヶ人名次回倍元円块岁歳件台本张枚条項项种種位层階米秒号度%]"
_COUNTED += "|か月|小时|時間|分[钟間]|公[里斤]|[美欧]元|ドル"
_HAN = "〇零一二两兩三四五六七八九十百千万萬億亿"
_IN_CHARACTERS = re.compile(
    rf"(?P<percent>百分之)?(?<![\d{_HAN}])(?P<han>[{_HAN}]{{1,20}}(?:点[{_HAN}]{{1,9}})?)(?(percent)|(?={_COUNTED}))"
    r"|(?<!\w)(?P<hangul>(?:[일이삼사오육칠팔구]?[십백천만억]){1,9}[일이삼사오육칠팔구]?)(?= ?(?:[원명개년건]|달러))"
)


def in_digits(text: str, language: str = "") -> str:
    """The text with its spelled numbers as figures. Scales stay words, so that "2.5 million" is left as it is."""
    from text_to_num import alpha2digit

    text = _SHARE.sub(_percentage, text)
    text = FRACTION.sub(lambda fraction: f"{int(fraction[1]) / int(fraction[2]):.4g}", text)
    for code in dict.fromkeys(["en", language or language_of(text)]):
        if code in SPELLING_LANGUAGES:
            parts = _STAYS_A_WORD.split(text)  # every second part stays
            parts[::2] = [alpha2digit(part, code, 0) for part in parts[::2]]
            text = "".join(parts)
    return _IN_CHARACTERS.sub(_figure, text)


def place_value(numeral: str) -> Decimal:
    """Of figures among characters for tens, hundreds and so on, as in 1億2000万. The large places group the small."""
    total = group = figure = Decimal(0)
    for part in re.findall(r"\d+(?:\.\d+)?|\S", numeral.replace(",", "")):
        if part not in PLACES:
            figure = Decimal(part)
        elif PLACES[part] < 10_000:
            group, figure = group + (figure or 1) * PLACES[part], Decimal(0)
        else:
            group += figure
            if 0 < total < PLACES[part]:  # 三万亿 is 30,000 times 亿
                total, group = Decimal(0), total + group
            total, group, figure = total + (group or 1) * PLACES[part], Decimal(0), Decimal(0)
    # A lone last digit counts in the next place down: 三万五 is 35,000.
    if len(numeral) > 2 and numeral[-1].isdigit() and numeral[-2] in "百千万萬亿" and numeral[-3].isdigit():
        figure *= PLACES[numeral[-2]] // 10
    return total + group + figure


def _percentage(share: re.Match[str]) -> str:
    return f"{100 * COUNTS[share[1].lower()] / PARTS[share[2].lower()]:.0f}%" if share[1] else "50%"


def _figure(match: re.Match[str]) -> str:
    numeral = (match["han"] or match["hangul"]).translate(DIGITS)
    is_a_range = re.search(r"(?<![\d.])[1-9]{2}(?!\d)", numeral)  # 三四个 is three or four
    if is_a_range or not re.fullmatch(r"[^.]*(?:\d\.\d+\D*)?", numeral):
        return match[0]
    return f"{place_value(numeral):f}{'%' if match['percent'] else ''}"
