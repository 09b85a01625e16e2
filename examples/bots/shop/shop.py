"""A shop's tools and commands. A real one would ask its database in place of ORDERS."""

from chatlane.extension import Caller, File, ToolError, command, tool

ORDERS = {1001: {"customer": "terminal:you", "item": "Sencha, 100 g", "status": "being packed"}}


def own_order(caller: Caller, order: int) -> dict[str, str]:
    found = ORDERS.get(order)
    if not found or found["customer"] != caller.user:
        raise ToolError(f"This customer has no order {order}.")
    return found


@tool(read_only=True, allow="everyone")
def order_status(caller: Caller, order: int) -> str:
    """Where an order is.

    Args:
        order: The number in the confirmation email.
    """
    return "{item}: {status}".format_map(own_order(caller, order))


@tool(read_only=True, allow="everyone")
def receipt(caller: Caller, order: int) -> File:
    """Send the customer the receipt for an order."""
    text = f"Order {order}: {own_order(caller, order)['item']}"
    return File(f"receipt-{order}.txt", "text/plain", text.encode())


@tool(allow="everyone")
def cancel_order(caller: Caller, order: int) -> str:
    """Cancel an order that has not been sent."""
    own_order(caller, order)["status"] = "cancelled"
    return f"Order {order} is cancelled."


@command("hours")
def hours(caller: Caller, text: str) -> str:
    """Opening hours."""
    return "Nine to five, Monday to Saturday."
