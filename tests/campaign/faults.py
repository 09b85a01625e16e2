"""Each way to break the stage. A fault returns once it has struck and is over."""

import asyncio
import os
import signal
from functools import partial

from redis.exceptions import RedisError

from chatlane.lanes import leases
from chatlane.pipeline import accept, inbox, outbox
from tests.campaign.checker import QUESTION_WORD
from tests.campaign.fleet import SERVICES, Constant
from tests.fakes.telegram import Fault
from tests.waiting import eventually

LEASE_S = 3
CALL_TIMEOUT_S = 4
STRIKE_WITHIN_S = 120
SHORT_TIMEOUTS = [
    Constant("chatlane.platforms.telegram.api", "CALL_TIMEOUT_S", CALL_TIMEOUT_S),
    Constant("chatlane.platforms.telegram.polling", "POLL_S", 1),
    Constant("chatlane.platforms.telegram.polling", "GRACE_S", 3),
]


async def _victim(stage, rng, service):
    any_one = rng.choice(stage.fleet.running(service))
    try:
        return (service == "ingest" and await stage.fleet.poller()) or any_one
    except RedisError:
        return any_one


async def kill(service, stage, rng):
    (await _victim(stage, rng, service)).kill()
    await _replace(stage, service)


async def restart(service, stage, rng):
    victim = await _victim(stage, rng, service)
    assert await victim.terminate() == 0, victim.output
    await _replace(stage, service)


async def _replace(stage, service):
    async def has_started():
        try:
            return await stage.fleet.is_at_work(member)
        except RedisError:
            return False

    member = await stage.fleet.launch(service)
    await eventually(has_started, STRIKE_WITHIN_S)


async def freeze(service, stage, rng):
    victim = await _victim(stage, rng, service)
    victim.freeze()
    await asyncio.sleep(LEASE_S * rng.uniform(0.5, 2))
    victim.thaw()


async def kill_redis(stage, rng):
    stage.server.kill()
    await asyncio.sleep(rng.uniform(0, LEASE_S))
    await asyncio.to_thread(stage.server.start)
    await stage.redis.connection_pool.disconnect()


async def freeze_redis(stage, rng):
    os.kill(stage.server.pid, signal.SIGSTOP)
    try:
        await asyncio.sleep(LEASE_S * rng.uniform(0.5, 2))
    finally:
        os.kill(stage.server.pid, signal.SIGCONT)


async def fill_redis(stage, rng):
    await stage.redis.config_set("maxmemory", 1)
    await asyncio.sleep(rng.uniform(0.5, LEASE_S))
    await stage.redis.config_set("maxmemory", 0)


async def lose_answer(script, answer, stage, rng):
    await asyncio.wait_for(stage.proxy.cut(script, answer).wait(), STRIKE_WITHIN_S)


async def fail_model(how, *arguments, stage, rng, **options):
    reply = getattr(stage.model, how)(*arguments, when=QUESTION_WORD, **options)
    await asyncio.wait_for(reply.closed.wait(), STRIKE_WITHIN_S)
    await asyncio.sleep(1)


async def model_down(stage, rng):
    await stage.model.go_down()
    await asyncio.sleep(rng.uniform(0.5, 3))
    await stage.model.come_up()


async def fail_call(method, fault, times, stage, rng):
    rule = stage.telegram.fail(method, fault, times=times)
    await eventually(lambda: rule.hits >= times, STRIKE_WITHIN_S)
    # A part that goes unanswered twice is set aside by design, so let the repeat pass.
    if method == "sendMessage" and fault.ending in ("hang", "disconnect"):
        await asyncio.sleep(1 + CALL_TIMEOUT_S * (fault.ending == "hang"))


async def telegram_down(stage, rng):
    async with stage.telegram.unreachable():
        await asyncio.sleep(rng.uniform(0.5, 2))
    await asyncio.sleep(1)


def _model(how, *arguments, **options):
    return partial(fail_model, how, *arguments, **options)


def _send(fault, times=1):
    return partial(fail_call, "sendMessage", fault, times)


def _poll(fault, times=1):
    return partial(fail_call, "getUpdates", fault, times)


# Groups run side by side. Within one, a fault waits for the last to end.
GROUPS = {
    "processes": {
        f"{fault.__name__} {service}": partial(fault, service)
        for fault in (kill, freeze, restart)
        for service in SERVICES
    },
    "redis": {
        "kill Redis": kill_redis,
        "freeze Redis": freeze_redis,
        "fill Redis": fill_redis,
        "lose the answer to accept": partial(lose_answer, accept.ACCEPT, b"accepted"),
        "lose a turn's claim": partial(lose_answer, inbox.Inbox.claim_script, b"claims"),
        "lose the answer to commit": partial(lose_answer, inbox.COMMIT, b"committed"),
        "lose a reply's claim": partial(lose_answer, outbox.Outbox.claim_script, b"claims"),
        "lose the answer to a send's record": partial(lose_answer, outbox.RECORD_SEND, b"true"),
        "lose the answer to a renewal": partial(lose_answer, leases.RENEW, b""),
    },
    "model": {
        "model 429": _model("will_fail", 429, retry_after=1),
        "model 503": _model("will_fail", 503, times=3),
        "model refuses the key": _model("will_fail", 401),
        "model refuses connections": model_down,
        "model stream is reset": _model("will_drop_connection", "Half"),
        "model stream ends early": _model("will_stop_short", "Half"),
        "model error in mid-stream": _model("will_fail_midway", "Half"),
    },
    "telegram": {
        "send 503": _send(Fault.refuse(503), 3),
        "send gets a proxy's page": _send(Fault.html(), 2),
        "send 429": _send(Fault.flood(2)),
        "send 401": _send(Fault.refuse(401, "Unauthorized")),
        "send is slow": _send(Fault.slow(1.5)),
        "send is accepted and hangs": _send(Fault.hang(accepted=True)),
        "send is accepted and cut": _send(Fault.disconnect(accepted=True)),
        "send is cut": _send(Fault.disconnect()),
        "Telegram refuses connections": telegram_down,
        "poll 409": _poll(Fault.refuse(409, "Conflict: terminated by other getUpdates"), 2),
        "poll gets a proxy's page": _poll(Fault.html()),
        "poll hangs": _poll(Fault.hang(accepted=True)),
        "poll is cut": _poll(Fault.disconnect(accepted=True)),
    },
}
KINDS = {name: fault for group in GROUPS.values() for name, fault in group.items()}
