from chatlane.testing import MemoryIntake, MemoryState, receiving

__all__ = ["MemoryIntake", "MemoryState", "receiving"]
