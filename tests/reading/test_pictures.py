import io
import random

import pytest
from PIL import ExifTags, Image, ImageCms

from chatlane.documents import formats
from chatlane.documents.document import MAX_PICTURE_BYTES
from chatlane.documents.formats.picture import RAW_EXTENSIONS, is_ready
from tests.reading.samples import FILES, photo, saved

KINDS = {"jpg": "JPEG", **{name: name.upper() for name in ("png", "gif", "webp", "avif", "bmp")}}
EXTENSIONS = (*KINDS, "tiff", "heic", *RAW_EXTENSIONS)


def turned():
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "Ada"
    return exif


def sample(extension):
    """As a camera stores it that was held on its side, where the format can say so."""
    sideways = photo().transpose(Image.Transpose.ROTATE_90)
    if extension == "heic":
        return (FILES / "sideways.heic").read_bytes()
    if extension in RAW_EXTENSIONS:
        thumbnail = sideways.resize((20, 30))
        previews = (saved(image.save, "JPEG") for image in (thumbnail, sideways))
        return saved(thumbnail.save, "TIFF", exif=turned()) + b"".join(previews)
    if extension in ("gif", "bmp"):
        return saved(photo().save, KINDS[extension])
    return saved(sideways.save, KINDS.get(extension, "TIFF"), exif=turned())


def seen(data, extension="", most=20):
    pictures = formats.read(data, extension, most).pictures
    assert all(len(picture) <= MAX_PICTURE_BYTES for picture in pictures)
    return [Image.open(io.BytesIO(picture), formats=["JPEG"]) for picture in pictures]


def colour(image, x, y):
    return pytest.approx(image.getpixel((x, y)), abs=12)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_photo_is_seen_upright_and_without_its_metadata(extension):
    (image,) = seen(sample(extension), extension)
    assert image.size == (300, 200)
    assert (colour(image, 20, 20), colour(image, 280, 20)) == ((255, 0, 0), (0, 0, 255))
    assert not image.getexif()


def test_a_6_mb_png_is_brought_within_every_providers_limits():
    noise = Image.frombytes("RGB", (2400, 900), random.Random(1).randbytes(2400 * 900 * 3))
    data = saved(noise.save, "PNG", compress_level=0)
    assert len(data) > 6_000_000
    assert [image.size for image in seen(data)] == [(2000, 750)]


def test_a_scrolled_screenshot_is_sliced_so_that_it_stays_legible():
    data = saved(photo((500, 5000)).save, "PNG")
    assert [image.size for image in seen(data)] == [(500, 2000), (500, 2000), (500, 1200)]
    assert formats.read(data, "", 2).text == "[Only its first 2 parts are attached.]"


def test_each_page_of_a_tiff_is_seen():
    data = saved(photo().save, "TIFF", save_all=True, append_images=[photo((50, 60))])
    assert [image.size for image in seen(data)] == [(300, 200), (50, 60)]


@pytest.mark.parametrize(("ink", "ground"), [("black", 255), ("white", 105)])
def test_lines_on_nothing_get_a_ground_on_which_they_show(ink, ground):
    drawing = Image.new("RGBA", (64, 64))
    drawing.paste(ink, (0, 0, 8, 64))
    (image,) = seen(saved(drawing.save, "PNG"))
    assert colour(image, 40, 40) == (ground,) * 3


@pytest.mark.parametrize(
    ("image", "kind", "options"),
    [
        (Image.new("I;16", (8, 8), 2**15), "PNG", {}),
        (Image.new("CMYK", (8, 8), (0, 0, 0, 127)), "JPEG", {}),
        (Image.new("RGB", (8, 8), "gray"), "JPEG", {"icc_profile": b"faulty"}),
        (
            Image.new("RGB", (8, 8), "gray"),
            "JPEG",
            {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()},
        ),
    ],
    ids=["16 bits", "print colours", "faulty profile", "profile"],
)
def test_grey_stays_grey(image, kind, options):
    assert colour(seen(saved(image.save, kind, **options))[0], 4, 4) == (128,) * 3


def test_only_a_small_whole_jpeg_without_metadata_is_sent_as_it_is():
    plain = saved(photo().save, "JPEG")
    others = (sample("jpg"), plain[:-100], saved(photo((2001, 9)).save, "JPEG"), sample("png"))
    assert is_ready(plain) and not any(map(is_ready, others))
