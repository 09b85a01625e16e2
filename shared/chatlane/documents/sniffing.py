"""Tells a file's type from its first bytes."""

SIGNATURE_BYTES = 4096
UNKNOWN_TYPE = "application/octet-stream"


def type_of(data: bytes) -> str:
    import chardet  # Most turns have no file, and so need not load it.

    # Only the file's type is wanted, so one candidate encoding spares chardet that search.
    found = chardet.detect(
        data, max_bytes=SIGNATURE_BYTES, include_encodings=["utf-8"], no_match_encoding="utf-8"
    )
    return found["mime_type"] or UNKNOWN_TYPE
