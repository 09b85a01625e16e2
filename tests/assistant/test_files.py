import io

import docx

from tests.reading.transcription_server import FakeTranscription
from tests.waiting import talk


async def test_a_document_is_read_and_is_there_for_a_follow_up(ada, model):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("The lease ends in March.")
    document.save(saved)
    model.respond = lambda asked: "Fine."
    ada.sends_document("lease.docx", saved.getvalue(), caption="When does it end?")
    await ada.replies(1, timeout=60)
    await talk(ada, "are you sure?")
    assert all("The lease ends in March." in asked.text for asked in model.requests)


async def test_an_unreadable_file_gets_its_reason_and_the_chat_goes_on(ada, model):
    ada.sends_document("broken.pdf", b"%PDF-1.7 and nothing else", "application/pdf")
    ada.says("hi")
    reason, answer = await ada.replies(2, timeout=60)
    assert reason.startswith("I could not read broken.pdf: ")
    assert answer == "You said: hi"
    assert len(model.requests) == 1


async def test_a_voice_note_is_transcribed_and_planned_like_text(ada, model):
    model.transcript = "debug this python exception"
    ada.sends_voice(b"OggS\0\2" + bytes(64))
    assert await ada.replies(1) == ["You said: debug this python exception"]
    assert "coding_build_debug" in await talk(ada, "/context")


async def test_a_recording_is_transcribed_once_however_long_the_model_is_down(
    gateway, telegram, model
):
    async with FakeTranscription() as transcription:
        await gateway.start(transcription_url=transcription.url)
        model.will_fail(429, times=2)
        ada = telegram.user()
        ada.sends_voice(b"OggS\0\2" + bytes(64))
        await ada.sees("You said")
        assert len(transcription.requests) == 1
