"""How each contender is started and measured."""

from benchmarks.contenders.base import Contender
from benchmarks.contenders.baseline import Baseline, Tuned
from benchmarks.contenders.chatlane import OneProcess, Services
from benchmarks.contenders.nanobot import Nanobot

CHATLANE = (Services, OneProcess)
BASELINES = (Baseline, Tuned)
EVERYONE = (*CHATLANE, *BASELINES, Nanobot)

__all__ = ["Baseline", "Contender", "Nanobot", "OneProcess", "Services", "Tuned"]
