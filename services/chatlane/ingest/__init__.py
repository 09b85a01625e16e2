"""Receives from platforms: screens messages, stores prompts, runs commands, fetches files."""
