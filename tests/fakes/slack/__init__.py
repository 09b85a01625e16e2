"""Slack on loopback: its Web API, Socket Mode and the people who use it."""

from tests.fakes.slack.server import FakeSlack
from tests.fakes.slack.web_api import problem

__all__ = ["FakeSlack", "problem"]
