"""The command line, and the one place that wires services together."""
