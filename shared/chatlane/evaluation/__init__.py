"""Test conversations for `chatlane eval`."""
