import io
import struct
import zlib

import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from vesselgraph.errors import VesselGraphError
from vesselgraph.imaging.images import decode, read_image

ROWS, COLS = np.mgrid[:48, :64]
RGB = np.dstack([120 + 2 * COLS, 40 + 2 * ROWS, 10 + (ROWS + COLS) // 2]).astype(np.uint8)
GREY = RGB[..., 0]


def write_dicom(path, pixels, photometric, bits=8, **tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
    dataset.PatientName = "Secret^Name"
    dataset.set_pixel_data(pixels, photometric, bits)
    for name, value in tags.items():
        setattr(dataset, name, value)
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.TIF", "é ü 眼.BMP", "a.ppm"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_lossless_formats_give_the_same_pixels(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name, compression="tiff_lzw" if "TIF" in name else 0)
    assert np.array_equal(read_image(tmp_path / name).pixels, pixels)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
@pytest.mark.parametrize("gain", [257, 256, 16])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_deep_files_lose_nothing(tmp_path, name, gain, pixels):
    deep = pixels.astype(np.uint16) * gain
    cv2.imwrite(str(tmp_path / name), deep[..., ::-1] if deep.ndim == 3 else deep)
    assert np.array_equal(read_image(tmp_path / name).pixels, pixels)


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(257)])
@pytest.mark.parametrize("byteorder", "<>")
def test_planar_tiff(tmp_path, gain, byteorder):
    planes = np.moveaxis(RGB, 2, 0) * gain
    options = {"photometric": "rgb", "planarconfig": "separate", "byteorder": byteorder}
    tifffile.imwrite(tmp_path / "a.tif", planes, **options)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, RGB)


@pytest.mark.parametrize("name", ["a.gif", "a.png"])
def test_palette_is_looked_up(tmp_path, name):
    palette = Image.fromarray(RGB).quantize()
    palette.save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name).pixels, palette.convert("RGB"))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / name, exif=exif)
    assert np.allclose(read_image(tmp_path / name).pixels, RGB, atol=6 if "jpg" in name else 0)


@pytest.mark.parametrize(
    "array",
    [RGB / 255, RGB.astype("f4"), RGB.astype(int), RGB.astype(">u2") * 257, Image.fromarray(RGB)],
)
def test_arrays_of_any_type(array):
    assert np.array_equal(read_image(array).pixels, RGB)


def test_transparent_pixels_turn_black_unless_all_are():
    alpha = np.where(COLS < 10, 0, 255).astype(np.uint8)
    assert np.array_equal(read_image(np.dstack([RGB, alpha])).pixels, RGB * (alpha > 0)[..., None])
    assert np.array_equal(read_image(np.dstack([GREY, 0 * alpha])).pixels, GREY)


def test_grey_saved_as_rgb_is_grey_but_a_small_colour_picture_is_not():
    assert np.array_equal(read_image(np.dstack([GREY] * 3)).pixels, GREY)
    assert read_image(np.pad(RGB, ((300, 300), (300, 300), (0, 0)))).pixels.ndim == 3


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.moveaxis(RGB, 2, 0), "channels last"),
        (np.zeros((0, 5)), "height"),
        (np.full((4, 4), np.nan), "NaN"),
        (RGB / 128 - 1, "values run from"),
        (GREY > 0, "bool"),
        (None, "object"),
    ],
)
def test_bad_arrays_name_the_cause(array, cause):
    with pytest.raises(VesselGraphError, match=cause):
        read_image(array)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "a.dcm"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_truncated_files_are_refused(tmp_path, name, kept):
    path = tmp_path / name
    write_dicom(path, RGB, "RGB") if "dcm" in name else Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(VesselGraphError, match=f"cannot read .*{name}"):
        read_image(path)


def test_a_jpeg_with_lost_data_is_refused_but_padding_is_not(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(RGB).save(path, quality=98)
    jpeg, whole = path.read_bytes(), read_image(path).pixels
    path.write_bytes(jpeg[:-2] + bytes(20) + jpeg[-2:])
    assert np.array_equal(read_image(path).pixels, whole)
    path.write_bytes(jpeg[:-300] + jpeg[-2:])
    with pytest.raises(VesselGraphError, match="Corrupt JPEG"):
        read_image(path)


def test_a_stack_is_refused(tmp_path):
    frame = Image.fromarray(RGB)
    frame.save(tmp_path / "a.tif", save_all=True, append_images=[frame])
    with pytest.raises(VesselGraphError, match="several frames"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_file_is_refused_from_its_header(tmp_path, side):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    png = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:])
    write_dicom(tmp_path / "a.dcm", GREY, "MONOCHROME2", Rows=side, Columns=side)
    for name in ("a.png", "a.dcm"):
        with pytest.raises(VesselGraphError, match="100 megapixels"):
            read_image(tmp_path / name)


def test_decode_keeps_values(tmp_path):
    Image.fromarray((COLS % 3).astype(np.uint16)).save(tmp_path / "a.png")
    assert np.array_equal(decode(tmp_path / "a.png").pixels, COLS % 3)


def test_dicom_gives_scale_and_eye(tmp_path):
    tags = {"PixelSpacing": [0.0065, 0.0065], "ImageLaterality": "L"}
    picture = read_image(write_dicom(tmp_path / "IM0001", RGB, "RGB", **tags))
    assert np.array_equal(picture.pixels, RGB)
    assert (picture.um_per_px, picture.eye) == (6.5, "left")
    placeholder = write_dicom(tmp_path / "a.dcm", RGB, "RGB", PixelSpacing=[1, 1])
    assert read_image(placeholder).um_per_px is None


def test_dicom_encodings(tmp_path):
    path = tmp_path / "a.dcm"
    write_dicom(path, 4095 - GREY.astype(np.uint16) * 16, "MONOCHROME1", 12)
    assert np.array_equal(read_image(path).pixels, GREY)
    write_dicom(path, convert_color_space(RGB, "RGB", "YBR_FULL"), "YBR_FULL")
    assert np.allclose(read_image(path).pixels, RGB, atol=1)

    jpeg = io.BytesIO()
    Image.fromarray(RGB).save(jpeg, "JPEG", subsampling=1)
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.PixelData = encapsulate([jpeg.getvalue()])
    dataset.save_as(path)
    assert np.allclose(read_image(path).pixels, Image.open(jpeg), atol=1)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [({"PixelSpacing": [0.01, 0.02]}, "not square"), ({"HorizontalFieldOfView": 200}, "wide")],
)
def test_dicom_that_cannot_be_measured(tmp_path, tags, cause):
    with pytest.raises(VesselGraphError, match=cause):
        read_image(write_dicom(tmp_path / "a.dcm", RGB, "RGB", **tags))
