"""Turns a file into Markdown and pictures: `await converter.Converter().convert(data, name)`.

Each file's process imports this package, so nothing is imported here.
"""
