"""How each contender is started and measured."""

from benchmarks.contenders.base import Contender
from benchmarks.contenders.baseline import Baseline, BaselineWithReader
from benchmarks.contenders.chatlane import OneProcess, Services
from benchmarks.contenders.nanobot import Nanobot

CHATLANE = (Services, OneProcess)
BASELINES = (Baseline, BaselineWithReader)
EVERYONE = (*CHATLANE, *BASELINES, Nanobot)

__all__ = ["Baseline", "BaselineWithReader", "Contender", "Nanobot", "OneProcess", "Services"]
