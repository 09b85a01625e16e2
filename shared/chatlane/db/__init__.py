"""The connection to Redis, typed Lua scripts, and the way that keys are declared."""
