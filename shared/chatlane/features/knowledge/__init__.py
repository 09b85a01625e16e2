"""Folders of documents that the bot answers from. Nothing of them is kept in Redis.

`files` lists a folder, `articles` reads one file, `folder` keeps an index of them all, and
`library` offers a bot's folders to its turns.
"""
