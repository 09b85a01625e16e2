"""Ordered work in Redis: a stream per channel, leased to one consumer at a time."""
