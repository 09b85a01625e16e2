"""The checks behind `chatlane doctor`. Each gives findings, or raises `SetupError`."""
