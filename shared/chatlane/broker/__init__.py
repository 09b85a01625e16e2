"""Lanes in Redis: a stream per channel, a place in a ready set, and a lease."""
