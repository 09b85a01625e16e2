"""The programs that chatlane is measured against. Each runs as a process of its own."""
