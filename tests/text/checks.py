"""What must hold for every document, and the measures that platforms split by."""

from chatlane.text import utf16_length


def styled(document):
    return [(document.text[s.start : s.end], s.style, s.detail) for s in document.spans]


def ink(text):
    return "".join(text.split())


def written_out(document):
    return document.unlink(lambda url: False).text


def assert_valid_spans(document):
    assert list(document.spans) == sorted(document.spans, key=lambda s: (s.start, -s.end))
    around = []
    for span in document.spans:
        assert 0 <= span.start < span.end <= len(document.text)
        assert document.text[span.start : span.end].strip()
        around = [outer for outer in around if outer.end > span.start]
        outer_styles = {outer.style for outer in around}
        assert all(span.end <= outer.end for outer in around)
        assert not outer_styles & {span.style, "code", "pre"}
        if span.style in ("code", "pre", "quote"):
            assert outer_styles <= {"quote"}
        around.append(span)


def in_utf16(chunk):
    return utf16_length(chunk.text)


def in_bytes(chunk):
    return len(chunk.text.encode())


def as_markup(chunk):
    return len(chunk.text) + chunk.text.count("*") + sum(4 + len(s.detail) for s in chunk.spans)


class Limit:
    """A platform's `fits`, which counts the work asked of it."""

    def __init__(self, most, measure=in_utf16):
        self.most, self.measure = most, measure
        self.calls = self.work = 0

    def __call__(self, chunk):
        self.calls += 1
        self.work += as_markup(chunk)
        return self.measure(chunk) <= self.most
