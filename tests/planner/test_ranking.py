"""The ranker: which few of many texts a message needs."""

import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatlane.planner import Bot
from chatlane.planner.ranking import (
    ENCODING,
    Index,
    Query,
    best,
    embedding,
    encode,
    recall,
    within_budget,
)
from chatlane.planner.words import split

LANGUAGES = tomllib.loads((Path(__file__).parent / "data/languages.toml").read_text("utf-8"))
SHOP = LANGUAGES["english"]["texts"]


def find(texts, message, before=""):
    scores = Index(map(encode, texts)).scores(Query(message, before))
    return [hit.position for hit in best(scores, floor=0.18, limit=3)]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_question_finds_its_answer_and_an_unrelated_one_finds_nothing(language):
    texts, questions, unrelated = LANGUAGES[language].values()

    assert [find(texts, question)[:1] for question in questions] == [[0], [1], [2], [3]]
    assert [find(texts, question) for question in unrelated] == [[], []]


def test_a_code_is_told_from_its_lookalikes():
    assert find([f"Error E{n}: see the manual." for n in range(10, 40)], "I get e21")[0] == 11


def test_a_follow_up_finds_what_the_turn_before_was_about():
    assert find(SHOP, "and to Norway?", before="What does shipping cost? Five euros.")[0] == 0


def test_a_new_subject_outranks_an_answer_that_quoted_a_text():
    assert find(SHOP, "I forgot my password", before=SHOP[0])[:2] == [2, 0]


@given(st.lists(st.text(st.characters(), max_size=40), max_size=5), st.text(max_size=40))
@settings(deadline=None, max_examples=60)
def test_an_index_grown_text_by_text_scores_like_one_built_at_once(texts, message):
    encoded = [encode(text) for text in [*SHOP, *texts, message]]
    grown = Index()
    for one in encoded:
        grown.add(one)
    query = Query(f"{message} shipping", before=message)

    assert np.isfinite(grown.scores(query)).all()
    assert grown.scores(query) == pytest.approx(Index(encoded).scores(query), abs=1e-5)


def test_signs_part_words_unless_they_belong_to_one():
    words, runs = split("Is C++ or c#—not snake_case—$5/€4 at the Café’s?🙂 运费ok \ud800x")

    assert " ".join(words) == "is c++ or c# not snake case $ 5 € 4 at the cafe s 🙂 ok x"
    assert runs == ["运费"]


def test_a_full_index_refuses_more_and_keeps_what_it_has(monkeypatch):
    monkeypatch.setattr("chatlane.planner.ranking.index.MOST_TEXTS", len(SHOP))
    index = Index(map(encode, SHOP))

    with pytest.raises(ValueError, match="Make several"):
        index.add(encode("One more."))
    assert len(index.scores(Query("postage"))) == len(SHOP)


def test_nothing_is_found_in_nothing_or_for_nothing():
    assert find([], "postage") == find(["", "?"], "postage") == find(SHOP, "") == []
    assert recall(Index().scores(Query("postage"))) == []


def test_the_stored_form_changes_only_with_its_version():
    encoded = encode("Shipping costs five euros. Доставка 运费")
    terms = encoded[257:]  # The vector's last digit may differ between processors.

    assert (ENCODING, sha256(terms).hexdigest()[:8]) == (1, "188db00f")
    for unreadable in (b"\0" + encoded[1:], encoded[:-1], b""):
        with pytest.raises(ValueError, match="Encode it again"):
            Index([unreadable])


def test_a_clear_winner_comes_alone_and_a_budget_passes_over_what_is_too_big():
    scores = np.array([0.5, 0.9, 0.1, 0.8, 0.7], np.float32)
    hits = best(scores, floor=0.2, limit=3)

    assert [hit.position for hit in best(scores, floor=0.2, margin=0.05, limit=3)] == [1]
    assert [hit.position for hit in hits] == [1, 3, 4]
    assert [hit.position for hit in within_budget(hits, [0, 5, 0, 9, 2].__getitem__, 8)] == [1, 4]


def test_recall_brings_back_an_old_turn_with_the_one_that_follows_it():
    turns = ["Any good films on tonight?\nTry the new thriller."] * 30
    turns[7:9] = ["We adopted a puppy!\nLovely, what is she called?", "Biscuit.\nThat suits her."]
    index = Index(map(encode, turns))

    found = [hit.position for hit in recall(index.scores(Query("what is my puppy called?")))]

    assert found[0] == 7
    assert 8 in found
    assert 20 not in found
    assert recall(index.scores(Query("convert five miles to kilometres"))) == []


def test_a_message_in_another_language_is_offered_the_tools_that_it_cannot_be_matched_to():
    tools = [
        {"id": f"t{n}", "type": "tool", "body": "{}", "summary": text}
        for n, text in enumerate(SHOP)
    ]
    bot = Bot(tools, by_fit=["t0", "t1", "t2", "t3"])
    usable = frozenset({"t0", "t1", "t2"})

    assert bot.plan_turn("сколько стоит доставка?", tools=usable).selected == ("t0", "t1", "t2")
    assert bot.plan_turn("who painted the Mona Lisa?", tools=usable).selected == ()


def test_threads_that_start_at_once_share_one_tokenizer():
    embedding._tokenizer.cache_clear()
    start = threading.Barrier(6)

    def load(_):
        start.wait()
        return embedding._tokenizer()

    with ThreadPoolExecutor(6) as threads:
        assert len(set(map(id, list(threads.map(load, range(6)))))) == 1
