"""Many chats talk to real processes while things break. `python -m tests.campaign` runs it."""
