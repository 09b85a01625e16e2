"""Redis's data as JSON that a person can read, and that any Redis loads on any date."""

import base64
import json
import re
import time

import redis

YEAR_S = 365 * 86_400
DOWNTIME_MS = 60_000
# A date names a day of usage, 8 digits a minute of counters, 10 are seconds, 13 milliseconds.
TIMES = re.compile(r"(?<![\w.])(\d{4}-\d\d-\d\d|\d{8}|\d{10}|\d{13})(?!\w)")
UNITS_PER_MINUTE = {8: 1, 10: 60, 13: 60_000}


def save(url, path):
    with redis.Redis.from_url(url) as client:
        found = {name.decode(): _read(client, name) for name in sorted(client.keys())}
        keys = {name: key for name, key in found.items() if key}
        snapshot = {"saved_at": client.time()[0], "keys": keys}
    path.write_text(json.dumps(snapshot, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def load(url, path):
    """Load the data as if it had been saved a minute or two ago."""
    text = path.read_text(encoding="utf-8")
    keys = json.loads(_moved_to_now(text, json.loads(text)["saved_at"]))["keys"]
    with redis.Redis.from_url(url) as client:
        for name, key in keys.items():
            _write(client, name, key["type"], key["value"])
            if "ttl_ms" in key:
                client.pexpire(name, key["ttl_ms"] - DOWNTIME_MS)


def _moved_to_now(text, saved_at):
    minutes = int(time.time() - saved_at - DOWNTIME_MS / 1000) // 60

    def move(match):
        found = match[0]
        if "-" in found:
            return _day(time.time()) if found == _day(saved_at) else found
        units = UNITS_PER_MINUTE[len(found)]
        is_time = abs(int(found) * 60 / units - saved_at) < 2 * YEAR_S  # Otherwise it is an id.
        return str(int(found) + minutes * units) if is_time else found

    return TIMES.sub(move, text)


def _day(seconds):
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def _read(client, name):
    match kind := client.type(name).decode():
        case "none":  # It has just expired.
            return None
        case "string":
            value = _text(client.get(name) or b"")
        case "list":
            value = [_text(item) for item in client.lrange(name, 0, -1)]
        case "set":
            value = sorted(item.decode() for item in client.smembers(name))
        case "zset":
            value = {m.decode(): score for m, score in client.zrange(name, 0, -1, withscores=True)}
        case "hash":
            value = _texts(client.hgetall(name))
        case "stream":
            value = {id.decode(): _texts(fields) for id, fields in client.xrange(name)}
    ttl_ms = client.pttl(name)
    return {"type": kind, "value": value} | ({"ttl_ms": ttl_ms} if ttl_ms > 0 else {})


def _write(client, name, kind, value):
    match kind:
        case "string":
            client.set(name, _bytes(value))
        case "list":
            client.rpush(name, *map(_bytes, value))
        case "set":
            client.sadd(name, *value)
        case "zset":
            client.zadd(name, value)
        case "hash":
            client.hset(name, mapping={field: _bytes(item) for field, item in value.items()})
        case "stream":
            for id, fields in value.items():
                client.xadd(name, {field: _bytes(item) for field, item in fields.items()}, id)


def _texts(fields):
    return {name.decode(): _text(value) for name, value in fields.items()}


def _text(data):
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _bytes(value):
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])
