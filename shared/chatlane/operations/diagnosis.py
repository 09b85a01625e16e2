"""Answers "do I need another worker?" and "why did this chat get no reply?" in words."""

from collections.abc import Iterator

from msgspec import Struct

from chatlane.lanes.snapshot import Lane, Queue
from chatlane.messages import platform_of
from chatlane.operations.chats import Chat
from chatlane.operations.queues import Overview
from chatlane.operations.timeline import Level, Story, latest
from chatlane.operations.words import ENTRY_NAMES, circumstances, counted, duration, readable

BEHIND_MS = 2000
"""A free consumer claims a chat within milliseconds, so this much is not chance."""
NEARLY_FULL = 0.9

CURES = {
    "stranger": "Invite the user with `chatlane pair`. An owner admits a group with /start there.",
    "blocked": "A blocked user gets no notice. Undo it with `chatlane unblock`.",
    "flooding": "The user sent more in a minute than CHATLANE_USER_RATE_LIMIT, and was told.",
    "error": "The user was told. Ingest's log has the error.",
    "looping": "It answered the bot like another bot. If it is one, use `chatlane block`.",
    "queue_full": "The chat reached CHATLANE_QUEUE_LIMIT, and was told.",
}
WITHOUT = {
    "worker": "Messages are kept, but not answered",
    "sender": "Replies are kept, but not delivered",
    "ingest": "No new message arrives",
}
NOT_ARRIVING = (
    "Commands leave no trace here, and neither does group talk that does not address the bot."
)


class Finding(Struct, frozen=True):
    level: Level
    title: str
    advice: str = ""


def explain_queues(overview: Overview) -> list[Finding]:
    """The first finding always says whether there are enough workers."""
    findings = [_workers(overview), *_outages(overview), *_memory(overview)]
    for queue in overview.queues[1:]:
        if not queue.consumers:
            findings.append(_absent(queue))
        elif queue.kind == "outbox" and queue.longest_wait_ms >= BEHIND_MS:
            findings.append(_behind(queue, queue.waiting))
    if len(overview.queues) == 1:
        advice = "Start `chatlane ingest` and `chatlane sender`, or `chatlane run`."
        findings.append(Finding("problem", "No platform is connected", advice))
    return findings


def explain_chat(chat: Chat) -> list[Finding]:
    overview = chat.overview
    findings = [
        finding for lane in overview.lanes if lane.entries for finding in _lane(lane, overview)
    ]
    story = latest(chat.stories)
    if story and (not findings or story.outcome.level == "problem"):
        findings.append(_outcome(story, chat))
    if not findings:
        title = "No message from this chat in the last 48 hours"
        findings.append(Finding("warning", title, f"Check the id. {NOT_ARRIVING}"))
    ingest = overview.queue("downloads", platform_of(chat.channel))
    return [*findings, *_memory(overview), *([] if ingest.consumers else [_absent(ingest)])]


def _workers(overview: Overview) -> Finding:
    inbox = overview.inbox
    in_use = f"{inbox.running:,} of {inbox.capacity:,} places are in use"
    if not inbox.consumers:
        return _absent(inbox)
    if overview.has_no_model:
        return Finding("warning", "More workers would not help", "No model is answering.")
    if inbox.waiting and not overview.backlog:
        return _no_slot(inbox)
    if inbox.longest_wait_ms >= BEHIND_MS:
        return _behind(inbox, overview.backlog)
    if inbox.running >= NEARLY_FULL * inbox.capacity and not 0 < inbox.slots <= inbox.capacity:
        return Finding("warning", "The workers are nearly full", f"{in_use}.")
    workers = counted(len(inbox.consumers), "worker")
    return Finding(
        "ok", "You have enough workers", f"No chat is kept waiting. On {workers}, {in_use}."
    )


def _absent(queue: Queue) -> Finding:
    where = f" for {queue.platform}" if queue.platform else ""
    advice = f"{WITHOUT[queue.service]} until you start `chatlane {queue.service}`."
    return Finding("problem", f"No {queue.service} is running{where}", advice)


def _behind(queue: Queue, chats: int) -> Finding:
    waited = duration(queue.longest_wait_ms)
    advice = f"{counted(chats, 'chat')} could start now. The first has waited {waited}."
    return Finding("warning", f"Add another {queue.service}", advice)


def _no_slot(inbox: Queue) -> Finding:
    advice = (
        f"CHATLANE_MODEL_CONCURRENCY allows {counted(inbox.slots, 'turn')} at once, "
        f"with {counted(inbox.waiting, 'chat')} in line. Raise it if the model can take more."
    )
    return Finding("warning", "More workers would not help", advice)


def _outages(overview: Overview) -> Iterator[Finding]:
    for outage in overview.outages:
        title = f"{outage.model} has been failing for {duration(overview.now - outage.since_ms)}"
        yield Finding("problem" if overview.has_no_model else "warning", title, outage.reason)


def _memory(overview: Overview) -> Iterator[Finding]:
    if overview.memory_limit and overview.memory_used >= NEARLY_FULL * overview.memory_limit:
        share = overview.memory_used / overview.memory_limit
        advice = "When it is full, new messages wait at the platform. Raise its maxmemory."
        level: Level = "problem" if share >= 1 else "warning"
        yield Finding(level, f"Redis has used {share:.0%} of its memory", advice)


def _lane(lane: Lane, overview: Overview) -> Iterator[Finding]:
    queue = overview.queue(lane.kind, platform_of(lane.channel))
    subject = f"A {ENTRY_NAMES[lane.kind]} from {duration(lane.age_ms)} ago"
    detail = circumstances(lane, overview.now)
    if lane.state == "running":
        yield Finding("busy", f"{subject} is in progress", f"It is running {detail}.")
    elif lane.state == "put_off":
        yield Finding("warning", f"{subject} is put off", f"It waits {detail.rstrip('.')}.")
    else:
        advice = f"Last time: {detail.rstrip('.')}." if detail else ""
        yield Finding("warning", f"{subject} is waiting for a free {queue.service}", advice)

    if not queue.consumers:
        # `explain_chat` reports a missing ingest for every chat.
        yield from [] if lane.kind == "downloads" else [_absent(queue)]
    elif lane.kind == "inbox" and overview.has_no_model:
        yield from _outages(overview)
    elif lane.kind == "inbox" and lane.state == "waiting":
        yield from [] if (workers := _workers(overview)).level == "ok" else [workers]


def _outcome(story: Story, chat: Chat) -> Finding:
    step = story.outcome
    ago = f"{duration(chat.overview.now - step.at)} ago"
    is_kept = any(dead.turn == story.turn for dead in chat.dead)
    cure = " Retry it once the cause is fixed." if is_kept else ""
    match step.event:
        case "refused" if step.detail == "stranger" and story.user in chat.users:
            advice = "The user has since been paired, and has to send it again."
            return Finding("warning", f"A message was refused {ago}", advice)
        case "refused":
            title = f"A message was refused {ago}: {readable(step.detail)}"
            return Finding("problem", title, CURES.get(step.detail, ""))
        case "failed" | "undelivered":
            what = "message failed" if step.event == "failed" else "reply could not be delivered"
            return Finding(
                "problem", f"The last {what} {ago}", step.detail.rstrip(".") + "." + cure
            )
        case "stopped" | "stop requested":
            by = f"{story.user} asked for that." if step.event == "stop requested" else ""
            return Finding("warning", f"The last message was stopped {ago}", by)
        case "declined":
            return Finding("warning", f"The last message was declined {ago}: {step.detail}")
        case "delivered":
            return Finding("ok", f"The last message was answered {ago}", NOT_ARRIVING)
    return Finding(step.level, f"The last event, {ago}: {step.event}", step.detail)
