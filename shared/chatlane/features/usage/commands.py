"""/usage."""

import asyncio

from chatlane.extension import Command, CommandContext
from chatlane.features.usage.store import WHOLE_BOT, Spending, Spent, spending_of


async def show_usage(context: CommandContext) -> str:
    settings = context.settings.facing(context.role, in_group=context.message.is_group)
    payers = [("You", context.message.sender, settings.user_cap(context.role))]
    if context.role == "owner":
        payers.append(("The whole bot", WHOLE_BOT, settings.bot_cap))
    lines = []
    for label, who, cap in payers:
        for period, days in (("today", 1), ("last 30 days", 30)):
            spending = await spending_of(context.database, who, days)
            # The price list takes half a second to import.
            described = await asyncio.to_thread(_describe, spending, cap if days == 1 else 0)
            lines.append(f"{label}, {period}: {described}")
    return "\n".join([*lines, "Days end at 00:00 UTC."])


def _describe(spending: Spending, cap: int) -> str:
    tokens = sum(spent.input + spent.output for spent in spending.values())
    text = f"{tokens:,} of {cap:,} tokens" if cap else f"{tokens:,} tokens"
    prices = {model: _price(model, spent) for model, spent in spending.items()}
    known = [price for price in prices.values() if price is not None]
    if not known:
        return text
    unknown = [model for model, price in prices.items() if price is None]
    total = sum(known)
    text += f", about ${total:,.{2 if total >= 1 else 4}f} at list prices"
    return f"{text} (without {', '.join(unknown)})" if unknown else text


def _price(model: str, spent: Spent) -> float | None:
    from genai_prices import Usage, calc_price

    provider, _, name = model.partition(":")
    # Prices rise with the size of one request, so the average call is priced, not the sum.
    calls = max(spent.calls, 1)
    average = Usage(
        input_tokens=round(spent.input / calls),
        cache_read_tokens=round(spent.cached / calls),
        output_tokens=round(spent.output / calls),
    )
    try:
        return float(calc_price(average, name, provider_id=provider).total_price) * calls
    except (LookupError, ValueError, ArithmeticError):  # Unlisted, or the figures make no sense.
        return None


USAGE = Command("usage", "Show tokens used, and their cost", show_usage, everyday=True)
