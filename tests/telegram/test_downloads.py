import traceback

import pytest

from chatlane.adapter import DownloadError, FileTooLargeError
from chatlane.messages import Attachment
from chatlane.platforms.telegram.local_files import read_file
from tests.fakes.telegram import Fault

MEGABYTE = 2**20


def stored(telegram, data, size=None):
    return Attachment("document", telegram.add_file(data, size)["file_id"])


async def test_the_largest_size_of_a_photo_is_fetched(adapter, ada, heard):
    ada.sends_photo(b"full size")
    (event,) = await heard()
    assert await adapter.download(event.attachments[0], MEGABYTE) == b"full size"


async def test_a_file_known_to_be_too_large_is_not_fetched(telegram, adapter):
    with pytest.raises(FileTooLargeError, match="1 MB"):
        await adapter.download(Attachment("document", "x", size=MEGABYTE + 1), MEGABYTE)
    assert not telegram.calls_to("getFile")


async def test_reading_stops_at_the_limit(telegram, adapter):
    assert len(await adapter.download(stored(telegram, bytes(MEGABYTE)), MEGABYTE)) == MEGABYTE
    with pytest.raises(FileTooLargeError, match="1 MB"):
        await adapter.download(stored(telegram, bytes(MEGABYTE + 1)), MEGABYTE)


async def test_telegrams_own_limit_is_named_when_it_is_the_lower(telegram, adapter):
    with pytest.raises(FileTooLargeError, match="20 MB"):
        await adapter.download(stored(telegram, b"x", size=30 * MEGABYTE), 100 * MEGABYTE)


@pytest.mark.parametrize(
    ("method", "fault", "transient"),
    [
        ("file", Fault.html(502), True),
        ("file", Fault.refuse(404, "Not Found"), True),
        ("file", Fault.disconnect(), True),
        ("getFile", Fault.flood(1), True),
        ("getFile", Fault.refuse(400, "Bad Request: invalid file_id"), False),
    ],
)
async def test_a_failed_download_does_not_show_the_token(
    telegram, adapter, method, fault, transient
):
    telegram.fail(method, fault, times=None)
    with pytest.raises(DownloadError) as raised:
        await adapter.download(stored(telegram, b"x"), MEGABYTE)
    assert raised.value.transient is transient
    assert telegram.token not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("is_local", [False, True])
async def test_a_self_hosted_servers_files_are_read_from_its_folder(
    telegram, adapter, start, tmp_path, is_local
):
    telegram.folder, telegram.is_local = tmp_path, is_local
    file = stored(telegram, b"notes")
    with pytest.raises(DownloadError):
        await adapter.download(file, MEGABYTE)
    adapter = await start(TELEGRAM_FILES_DIR=str(tmp_path))
    assert await adapter.download(file, MEGABYTE) == b"notes"
    with pytest.raises(FileTooLargeError):
        await adapter.download(file, 4)


def test_only_the_bots_own_folder_is_read(tmp_path):
    (other := tmp_path / "other.txt").write_text("Not the bot's")
    for path in ("../other.txt", str(other)):
        with pytest.raises(DownloadError):
            read_file(str(tmp_path), "1:token", path, MEGABYTE)
