"""Drains the inbox: plans each turn, asks the model and commits the reply."""
