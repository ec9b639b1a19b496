"""Values are compared by code, with no model."""

import random

import pytest

from rag.judges.local.values import absent, in_digits, mismatch, respelled, values

SAME = [
    ("$2.5M", "$2.5 million"),
    ("$2,500,000", "2.5 million dollars"),
    ("EUR 90", "€90"),
    ("€1.2bn", "1,200 million euros"),
    ("twenty-five days", "25 days"),
    ("4.2 per cent", "4.2%"),
    ("4,2 %", "4.2%"),
    ("−4.2%", "-4.2%"),
    ("2029-03-04", "4 March 2029"),
    ("March 4th, 2029", "4. März 2029"),
    ("04/03/2029", "4 de marzo de 2029"),
    ("5 pm", "17:00"),
    ("9:30 a.m", "09:30"),
    ("120 minutes", "2 hours"),
    ("1.5 km", "1,500 metres"),
    ("2 GB", "2 gigabytes"),
    ("12 000", "12,000"),
    ("$8.7 billion", "$8,738 million"),
    ("v2.1.0", "2.1.0"),
    ("3万円", "30,000円"),
    ("1億2000万円", "120,000,000円"),
    ("3.5万元", "35,000元"),
    ("3만 5천 원", "35,000원"),
    ("Rs 5 lakh", "Rs 5,00,000"),
    ("₹1.2 crore", "12 million rupees"),
    ("5 लाख", "5,00,000"),
    ("1e-5", "0.00001"),
    ("1.0E-3", "0.001"),
    ("3×10^-3", "0.003"),
    ("6.02 x 10²³", "6.02e23"),
    (r"$3 \times 10^{-3}$ litres", "0.003 litres"),
    (r"\(10^{6}\)", "1 million"),
    (r"$1{,}500\,\text{kg}$", "1,500 kg"),
    (r"$12\%$", "12%"),
    ("100 Mbps", "100 Mb/s"),
    ("12.5 MB/s", "100 Mbit/s"),
    ("5 working days", "5 business days"),
    ("50 basis points", "0.5 percentage points"),
    ("25bps", "25 basis points"),
    ("2 Wochen", "14 Tage"),
]
DIFFERENT = [
    ("4.2%", "-4.2%"),
    ("$3 million", "-$3 million"),
    ("< 5 bar", "> 5 bar"),
    ("$90", "€90"),
    ("90 euros", "£90"),
    ("$2.5B", "$2.5M"),
    ("2.5 billion", "2.5 million"),
    ("5 mg", "5 g"),
    ("30 days", "30 minutes"),
    ("10 MB", "10 GB"),
    ("2029-04-03", "2029-03-04"),
    ("4 March 2030", "4 March 2029"),
    ("5 am", "17:00"),
    ("3万円", "3億円"),
    ("5만 원", "5억 원"),
    ("Rs 5 lakh", "Rs 5 crore"),
    ("1e-4", "1e-5"),
    (r"$3 \times 10^{-3}$", r"$3 \times 10^{3}$"),
    ("100 MB/s", "100 Mb/s"),
    ("100 MBps", "100 Mbps"),
    ("5 weeks", "5 business days"),
    ("5 calendar days", "5 working days"),
    ("7 kW", "7 kWh"),
    ("$5 a month", "$5 per year"),
    ("60 requests per second", "60 requests/minute"),
    ("5 percentage points", "5%"),
    ("50 basis points", "50 percentage points"),
    ("5 Wochen", "5 Tagen"),
    ("5 semanas", "5 días"),
    ("5 недель", "5 дней"),
    ("5周", "5天"),
    ("3个月", "3年"),
    ("5 kg", "5 litres"),
    ("C#", "C++"),
    ("version 2.1", "version 2.10"),
    ("2.1", "2.10"),
    ("3.11.2", "3.11.4"),
    ("MAX_LOG_COUNT", "MAX_TRACE_COUNT"),
    ("QueueReader", "QueueWriter"),
    ("`--dry-run`", "`--dry-start`"),
]
QUESTION = "What is it?"


@pytest.mark.parametrize(("one", "other"), SAME)
def test_another_spelling_is_the_same_value(one, other):
    claim, passage = f"It is {one} here.", f"It is {other} here."
    assert respelled(claim, passage) == passage
    assert absent(claim, passage, QUESTION) == absent(passage, claim, QUESTION) == []
    assert mismatch(claim, passage, QUESTION) is mismatch(passage, claim, QUESTION) is None


@pytest.mark.parametrize(("one", "other"), DIFFERENT + [pair[::-1] for pair in DIFFERENT])
def test_a_changed_value_is_caught(one, other):
    claim, passage = f"It is {one} here.", f"It is {other} here."
    assert respelled(claim, passage) == claim
    assert absent(claim, passage, QUESTION)
    assert mismatch(claim, passage, QUESTION)


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("Sales fell by 4.2%.", "The change in sales was -4.2%."),
        ("Over 3,000 people came.", "3,214 people came."),
        ("Revenue was $1.6 billion.", "In millions of dollars. Revenue: 1,577"),
        ("The margin was 68%.", "The margin was 0.68."),
        ("It opened on 4 March.", "It opened on 4 March 2029."),
        ("It opened in 2029.", "It opened on 2029-03-04."),
        ("It takes 5-10 minutes.", "It takes 5 to 10 minutes."),
        ("It opens at 4:00 pm.", "Monday: 16:0-21:0"),
        ("There are two ways.", "You can write or call."),
        ("It takes 5 days.", "It takes 5 business days."),
        ("It is $5.", "It is $5 a month."),
        ("It is 5% a year.", "It was 5% a month ago."),
        ("It is 0.5%.", "It is 50 basis points."),
        ("It is 2029.", "2029年"),
        ("It is 30 mph.", "It is 30 miles per hour."),
        ("It is 7 kWh.", "It is 7 kilowatt hours."),
        ("It is 20 degrees.", "It is 20 °C."),
        ("It is 100 mbps.", "It is 100 Mb/s."),
        ("It is 1e-5.", "It is 1.2e-5."),
        (r"It is $\frac{1}{2}$.", "It is 0.5."),
        ("It is on YouTube.", "It is on Youtube."),
    ],
)
def test_what_is_not_plainly_wrong_is_left_to_the_model(claim, passage):
    assert absent(claim, passage, "") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3万5千人", [35_000]),
        ("3万5", [35_000]),
        ("2千万", [2e7]),
        ("1억 2천만 원", [1.2e8]),
        ("3조 원", [3e12]),
        ("제3조에 따라", [3]),
        ("2 lakh crore", [2e12]),
        ("12,34,567", [1_234_567]),
        ("2.5E+3", [2500]),
        ("4*10**-2", [0.04]),
        (r"2 \cdot 10^(3)", [2000]),
        ("10⁻⁶", [1e-6]),
        ("10<sup>4</sup>", [1e4]),
        ("110^2", [110, 2]),
        ("commit 3e5f", [3]),
        ("3 x 10 boxes", [3, 10]),
    ],
)
def test_an_amount_is_read_at_its_worth(text, expected):
    assert [value.amount for value in values(text)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "units"),
    [("$5 or $6", ["USD", "USD"]), ("$42$", [""]), (r"\$5", ["USD"]), ("for hours 5", [""]), ("Rs. 5", ["INR"])],
)
def test_a_currency_is_told_from_a_formula_and_from_the_end_of_a_word(text, units):
    assert [value.unit for value in values(text)] == units


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("保修期为三年", "保修期为3年"),
        ("二十五天", "25天"),
        ("两千零五元", "2005元"),
        ("一万五元", "15000元"),
        ("三万亿美元", "3000000000000美元"),
        ("千五百円", "1500円"),
        ("二〇二九年", "2029年"),
        ("百分之三点五", "3.5%"),
        ("삼만 원", "30000 원"),
        *((text, text) for text in ["一些人十分满意", "千万不要", "三四个", "3万円", "이 사과만 있다"]),
    ],
)
def test_characters_become_digits_only_where_they_count_something(text, expected):
    assert in_digits(text) == expected


def test_a_figure_is_checked_against_one_in_characters():
    assert absent("保修期为3年。", "本产品的保修期为三年。", "") == []
    assert absent("保修期为5年。", "本产品的保修期为三年。", "") == ["5年"]
    assert respelled("会費は三万円です。", "3万円") == "会費は3万円です。"
    assert absent("会費は3万円です。", "会費は3,000円です。", "") == ["3万円"]


def test_a_figure_of_its_own_is_absent_unless_the_question_gave_it():
    assert absent("It cost 47 euros in 2031.", "It cost 12 euros.", "What did it cost in 2031?") == ["47 euros"]


def test_an_unasked_detail_of_the_reference_is_no_mismatch():
    assert mismatch("In Oslo, a city of 700,000.", "In Oslo, where it moved in 1990.", "Where is it?") is None


def test_a_worked_sum_must_reach_the_reference():
    assert mismatch("310 / 420 = 0.738", "0.74", "What is the ratio?") is None
    assert mismatch("310 / 520 = 0.596", "0.74", "What is the ratio?")


def test_any_text_agrees_with_itself():
    rng = random.Random(0)
    parts = [
        *"0123456789" * 2,
        *" .,:-/$€%<>_ " * 2,
        " May ",
        "pm",
        " km",
        "M",
        " million",
        "v",
        "٣",
        "五",
        "²",
        "Ab",
        " nan",
        *["万", "億", "만", "点", "年", "e", "10^", "\\times ", "{", "}", " lakh", " Mb/s"],
    ]
    for _ in range(1500):
        text = "".join(rng.choices(parts, k=rng.randint(1, 14)))
        assert all(text[value.start :].startswith(value.text) for value in values(text))
        assert absent(text, text, "") == [], text
        assert mismatch(text, text, "") is None, text
        assert respelled(text, text) == text


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("Pass `wait=0`.", ("wait=0", "wait=None")),
        ("Pass `delay=None`.", ("delay=None", "wait=None")),
        ("Use `Pool(size=3, wait=None)`, not `wait=0`.", None),
        ("Set wait to None.", None),
    ],
)
def test_a_setting_in_code_is_compared_by_name_and_value(answer, wrong):
    assert mismatch(answer, "Use `Pool(wait=None)`.", "How do I wait for ever?") == wrong


@pytest.mark.parametrize(
    ("words", "share"),
    [
        ("a fifth of the seats", "20%"),
        ("Two-thirds.", "67%"),
        ("half of them", "50 per cent"),
        ("Cider accounts for a quarter of sales", "25%"),
        ("It failed in two-thirds of the trials", "67%"),
        ("It pays for half of the fare", "50%"),
    ],
)
def test_a_share_in_words_is_its_percentage(words, share):
    assert share in respelled(words, f"It was {share}.")
    assert absent(f"It was {share}.", words, "") == []
    assert absent("It was 45%.", words, "") == ["45%"]


@pytest.mark.parametrize(
    "words",
    [
        "the first half of the year",
        "a quarter of a point",
        "Sales doubled in a quarter.",
        "It rang for a quarter of an hour.",
        "a year and a half.",
    ],
)
def test_a_period_or_a_part_of_a_unit_is_no_share(words):
    assert "%" not in respelled(words, "It was 25% or 50%.")
