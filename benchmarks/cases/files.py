"""A document of each family, photos and scans, sent on Telegram. CPU counts the reading process."""

from collections.abc import Callable
from functools import partial

from benchmarks.bench import Bench
from benchmarks.contenders import OneProcess
from benchmarks.results import Cost
from benchmarks.wide import inputs
from benchmarks.wide.desk import Desk, Ticket, open_desk
from benchmarks.wide.meter import at_both_sizes, cpu_ms_each
from tests.reading import samples

IS_WIDE = True
SENDERS = 2
DOCUMENTS = (
    ("A PDF of {} pages", 10, inputs.pdf),
    ("A Word file of {} pages", 10, inputs.docx),
    ("An ODT file of {} pages", 10, inputs.odt),
    ("An RTF file of {} pages", 10, inputs.rtf),
    ("A web page of {} pages", 10, inputs.html),
    ("An e-book of {} pages", 30, inputs.epub),
    ("A text file of {} pages", 10, inputs.text),
    ("A CSV file of {} rows", 1000, inputs.csv),
    ("An Excel sheet of {} rows", 1000, inputs.xlsx),
    ("An ODS sheet of {} rows", 1000, inputs.ods),
    ("A deck of {} slides", 20, inputs.pptx),
)
PICTURES = (
    ("A JPEG of {} megapixels", 2, inputs.picture),
    ("A PNG of {} megapixels", 1, partial(inputs.picture, kind="PNG")),
    ("A scan of {} pages", 2, samples.scan),
)
ABOUT_THE_ENDING = Ticket(
    "On which day does the stocktake close?", is_complete=lambda asked: inputs.ENDING in asked.text
)


def document(make: Callable[[int], bytes], size: int) -> Ticket:
    name, data = f"stock.{make.__name__}", make(size)
    return Ticket(
        ABOUT_THE_ENDING.question,
        send=lambda person, text: person.sends_document(name, data, caption=text),
        is_complete=ABOUT_THE_ENDING.is_complete,
    )


def picture(make: Callable[[int], bytes], size: float) -> Ticket:
    data = make(size)
    return Ticket(
        "What is in this picture?",
        send=lambda person, text: person.sends_document("picture", data, caption=text),
        is_complete=lambda asked: bool(asked.images),
    )


async def sending(desk: Desk, ticket_of: Callable[[int], Ticket], size: int) -> Cost:
    ticket = ticket_of(size)
    return await cpu_ms_each(desk.contender, lambda: desk.talk(desk.people(SENDERS), 1, ticket))


async def following_up(desk: Desk, pages: int) -> Cost:
    people = desk.people(SENDERS)
    await desk.talk(people, 1, document(inputs.text, pages))
    return await cpu_ms_each(desk.contender, lambda: desk.talk(people, 5, ABOUT_THE_ENDING))


async def run(bench: Bench) -> None:
    async with open_desk(bench) as desk:
        await desk.talk(desk.people(1), 1, document(inputs.text, 40))  # Loads the embedding.
        for ticket, files in ((document, DOCUMENTS), (picture, PICTURES)):
            for title, usual, make in files:
                with bench.noting_failure(OneProcess):
                    measure = partial(sending, desk, partial(ticket, make))
                    await at_both_sizes(bench, title, usual, measure)
        title = "Later questions about an attachment of {} pages"
        with bench.noting_failure(OneProcess):
            await at_both_sizes(bench, title, 40, partial(following_up, desk))
