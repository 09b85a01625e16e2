"""Reminders, scheduled prompts and the time zones that they hold in."""

from chatlane.store.reminders.book import forget_reminders

__all__ = ["forget_reminders"]
