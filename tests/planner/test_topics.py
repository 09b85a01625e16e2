"""An author's own topics."""

import subprocess
import sys
from pathlib import Path

import pytest

from chatlane.botfile import load_bot
from chatlane.planner import Bot, Topic
from chatlane.planner.topics import TopicMatcher
from tests.planner.builders import component

FAQ = Path(__file__).parents[2] / "examples/bots/faq/bot.toml"


def matches(text, place=None, **topic):
    bot = Bot([component("sheet", "scaffold", topics=["t"])], topics={"t": topic})
    return bot.plan_turn(text, **place or {}).selected == ("sheet",)


@pytest.mark.parametrize(
    ("cue", "text"),
    [
        ("invoice", "Two INVOICES, please"),
        ("invoice", "where's my invocie"),
        ("shipping", "has it shipped?"),
        ("subscription", "how do I subscribe"),
        ("pay", "I tried paying"),
        ("money back", "can I have back my money"),
        ("envío", "cuanto cuestan los envios"),
        ("Rechnung", "Die Monatsrechnung fehlt"),
        ("цена", "какие цены?"),
        ("доставка", "что с доставкой"),
        ("فاتورة", "أين الفَاتورة؟"),
        ("भुगतान", "मेरा भुगतान नहीं हुआ।"),
        ("发票", "可以开发票吗"),
        ("茶", "有绿茶吗"),
        ("支払い", "カードで支払うことはできますか"),
        ("환불", "환불을 받고 싶어요"),
        ("คืนเงิน", "ขอคืนเงินได้ไหม"),
        ("VPN", "我的ＶＰＮ坏了"),
        ("c++", "a C++ question"),
        ("💳", "my 💳 failed"),
    ],
)
def test_a_cue_is_found_as_people_write_it(cue, text):
    assert matches(text, cues=[cue])


@pytest.mark.parametrize(
    ("cue", "text"),
    [
        ("VAT", "a private matter"),
        ("password", "renew my passport"),
        ("money back", "I am back"),
        ("money", "tea with honey"),
        ("wheel", "where and when?"),
        ("发票", "我想买火车票"),
        ("c++", "vitamin c"),
    ],
)
def test_a_cue_is_not_found_in_unrelated_words(cue, text):
    assert not TopicMatcher({"t": Topic(cues=(cue,))}).by_cue(text)


@pytest.mark.parametrize(
    ("example", "alike", "unlike"),
    [
        ("Where is my parcel?", "parcels never come", "Where is my mind?"),
        ("¿Dónde está mi pedido?", "el pedido no llega", "¿dónde está mi madre?"),
        ("我的包裹在哪里", "包裹还没到", "我的老师在哪里"),
        ("Who are you?", "and who are you then", "how are you"),
    ],
)
def test_an_example_matches_by_its_telling_words(example, alike, unlike):
    assert matches(alike, examples=[example])
    assert not matches(unlike, examples=[example])


@pytest.mark.parametrize("place", [{"is_group": True}, {"is_reply": True}])
def test_topics_match_in_groups_and_replies(place):
    assert matches("my invoice", place, cues=["invoice"])
    assert not matches("my dog", place, cues=["invoice"])


def test_a_question_before_or_after_a_long_paste_is_found():
    paste = "lorem ipsum " * 10_000

    assert matches(f"Is this invoice right? {paste}", cues=["invoice"])
    assert matches(f"{paste} Is this invoice right?", cues=["invoice"])


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("I was billed two times", ("billing",)),
        ("how much is postage?", ("delivery",)),
        ("the cup is cracked", ("returns",)),
        ("my parcel is late and I was billed twice", ("billing", "delivery")),
        ("who painted the Mona Lisa?", ()),
    ],
)
def test_the_faq_bot_finds_topics_by_meaning(text, topics):
    assert load_bot(FAQ).plan_turn(text).topics == topics


def test_a_cue_matches_however_many_topics_fit_better():
    topics = {f"late{n}": {"examples": ["my parcel is very late"]} for n in range(30)}
    bot = Bot([component("sheet", "scaffold")], topics=topics | {"vat": {"cues": ["VAT"]}})

    assert "vat" in bot.plan_turn("my parcel is very late, and the VAT is wrong").topics


def test_a_greeting_loads_no_model():
    script = f"""
import sys
from pathlib import Path
from chatlane.botfile import load_bot
bot = load_bot(Path({str(FAQ)!r}))
bot.plan_turn("hello"), bot.plan_turn("thanks!", is_group=True)
print("numpy" in sys.modules, end=" ")
bot.plan_turn("how much is postage?")
print("numpy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False True\n"
