"""The process that reads one file: `process EXTENSION PICTURES SECONDS`.

It takes the file on stdin, and writes a `Document` or the reason for refusing, as MessagePack.
"""

import os
import resource
import signal
import sys
from contextlib import suppress

import msgspec

from chatlane.documents import formats
from chatlane.documents.document import DAMAGED, OUT_OF_MEMORY, Document, UnreadableError

MAX_MEMORY_BYTES = 2**30
ORPHAN_GRACE_S = 5


def main(extension: str, max_pictures: str, max_seconds: str) -> None:
    signal.alarm(int(float(max_seconds)) + ORPHAN_GRACE_S)  # In case the parent is killed.
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS refuses, as does a system whose limit is lower already.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    result: Document | str
    try:
        result = formats.read(sys.stdin.buffer.read(), extension, int(max_pictures))
    except UnreadableError as error:
        result = str(error)
    except MemoryError:
        result = OUT_OF_MEMORY
    except ImportError:  # A broken installation is not the file's fault.
        raise
    except Exception:  # Parsers raise all sorts on a broken file.
        result = DAMAGED
    sys.stdout.buffer.write(msgspec.msgpack.encode(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # Unloading the parsers in good order would take a tenth of the time.
