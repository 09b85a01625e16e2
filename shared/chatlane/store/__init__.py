"""What outlives a turn: history, access, usage and media."""
