"""The file that the daemon appends its events to, one JSON object a line.

It outlives the daemon, unlike the daemon's memory. A line is overwritten with newlines once Redis
has it: that marks the place without a cursor, and leaves no words that /forget could not reach.
Truncating instead would race with the daemon's next write.
"""

from pathlib import Path

from chatlane.errors import SetupError

READ_BYTES = 2**20


class Spool:
    """Its methods block, so call them in a thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._start = self._end = 0
        """The bytes that `read` last gave. All before them are blank."""

    def rewind(self) -> None:
        """The file may have been emptied or replaced while the daemon was down."""
        self._start = self._end = 0

    def read(self) -> list[bytes]:
        """The next whole lines that are not erased."""
        try:
            with self._path.open("r+b") as file:
                if file.seek(0, 2) < self._start:
                    self.rewind()
                file.seek(self._start)
                while (data := file.read(READ_BYTES)) and not data.strip(b"\n"):
                    self._start += len(data)
                data += file.readline()
        except FileNotFoundError:
            return []  # The daemon has yet to start.
        except OSError as error:
            raise SetupError(
                f"Cannot read and write SIGNAL_EVENTS_FILE ({error}). Let ingest's user do both."
            ) from None
        whole = data[: data.rfind(b"\n") + 1]
        self._end = self._start + len(whole)
        return [line for line in whole.split(b"\n") if line]

    def erase(self) -> None:
        """The lines that `read` last gave."""
        with self._path.open("r+b") as file:
            file.seek(self._start)
            file.write(b"\n" * (self._end - self._start))
        self._start = self._end
