"""Drains the outbox: paces, sends and records each part of a reply."""
