"""The planner in a bot of your own: pipe in Telegram updates, get model requests."""

import json
import sys
from pathlib import Path

from chatlane.botfile import load_bot
from chatlane.planner import govern_update

bot = load_bot(Path(__file__).parent / "bots/faq/bot.toml")

for line in sys.stdin:
    update = json.loads(line)
    system = {"role": "system", "content": govern_update(bot, update).system_prompt}
    user = {"role": "user", "content": update["message"]["text"]}
    print(json.dumps({"messages": [system, user]}))
