"""Writes into a file's text what anydoc would drop, before anydoc reads the file.

It knows nothing of superscripts, comments, headers, hidden text, symbol fonts or ticked boxes,
nor of strikes in a spreadsheet. Without these marks, 10⁶ would be read as 106.
"""
