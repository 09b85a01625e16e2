from chatlane.adapter import GroupHints
from chatlane.ingest.call import Call, Command
from chatlane.store.talk import is_listening, set_listening

STATES = {
    True: "I keep this group's last messages as context. /listen off ends that.",
    False: "I keep only what is addressed to me. An owner can change that with /listen on.",
}


async def listen(call: Call) -> None:
    room, database, choice = call.message.room, call.desk.database, call.arguments.lower()
    if room is None:
        await call.say("/listen works in groups.")
    elif choice not in ("on", "off"):
        await call.say(STATES[await is_listening(database, room)])
    elif call.role != "owner":
        await call.say("Only an owner can change that.")
    else:
        on, adapter = choice == "on", call.desk.adapter
        await set_listening(database, room, on=on)
        hint = await adapter.group_hint(room) if on and isinstance(adapter, GroupHints) else None
        await call.say(f"{STATES[on]} {hint or ''}".strip())


LISTEN = Command("listen", "In a group: keep recent talk as context, on or off", listen)
