import io
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageOps
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from benchmarks.pictures import LOSSLESS_CODECS, compressed, dicom
from vesselgraph.errors import VesselGraphError
from vesselgraph.imaging.images import decode, read_image

ROWS, COLS = np.mgrid[:48, :64]
RGB = np.dstack([120 + 2 * COLS, 40 + 2 * ROWS, 10 + (ROWS + COLS) // 2]).astype(np.uint8)
GREY = RGB[..., 0]


def write_dicom(path, pixels, photometric, bits=8, **tags):
    return dicom(path, pixels, bits, photometric, **tags)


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
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_planar_tiff_with_an_orientation(tmp_path, gain, byteorder, compression):
    planes = np.moveaxis(np.rot90(RGB), 2, 0) * gain
    options = {"photometric": "rgb", "planarconfig": "separate", "byteorder": byteorder}
    turned = [(274, "H", 1, 6)]
    tifffile.imwrite(
        tmp_path / "a.tif", planes, compression=compression, extratags=turned, **options
    )
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, RGB)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_float_tiff(tmp_path, dtype, pixels):
    photometric = "rgb" if pixels.ndim == 3 else None
    tifffile.imwrite(tmp_path / "a.tif", (pixels / 255).astype(dtype), photometric=photometric)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, pixels)


@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(257)])
def test_white_is_zero_tiff(tmp_path, gain):
    tifffile.imwrite(tmp_path / "a.tif", (255 - GREY) * gain, photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, GREY)


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("pixels", [RGB, GREY])
@pytest.mark.parametrize("container", ["jp2", "j2k"])
def test_jpeg_2000_of_any_depth(tmp_path, bits, pixels, container):
    deep = pixels if bits == 8 else pixels.astype(np.uint16) << (bits - 8)
    stream = imagecodecs.jpeg2k_encode(deep, bitspersample=bits, codecformat=container)
    (tmp_path / "a.jp2").write_bytes(stream)
    assert np.array_equal(read_image(tmp_path / "a.jp2").pixels, pixels)


@pytest.mark.parametrize(("gain", "hot"), [(np.uint16(16), 65535), (1 / 255, 40.0)])
def test_hot_pixels_change_no_others(gain, hot):
    deep = RGB * gain
    deep[0, 0] = deep[20, 30:32] = hot
    pixels = read_image(deep).pixels
    assert np.count_nonzero((pixels != RGB).any(axis=2)) <= 3
    assert np.allclose(pixels, RGB, atol=2)


@pytest.mark.parametrize("name", ["a.gif", "a.png"])
def test_palette_is_looked_up(tmp_path, name):
    palette = Image.fromarray(RGB).quantize()
    palette.save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name).pixels, palette.convert("RGB"))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_to_files_and_pillow_images(tmp_path, name, orientation):
    stored = Image.fromarray(RGB)
    stored.getexif()[0x0112] = orientation
    stored.save(tmp_path / name, exif=stored.getexif())
    upright = ImageOps.exif_transpose(stored)
    with Image.open(tmp_path / name) as opened:
        for source in tmp_path / name, opened:
            assert np.allclose(read_image(source).pixels, upright, atol=6 if "jpg" in name else 0)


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


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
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
    [
        ({"PixelSpacing": [0.01, 0.02]}, "not square"),
        ({"PixelAspectRatio": [4, 3]}, "not square"),
        ({"HorizontalFieldOfView": 200}, "wide"),
    ],
)
def test_dicom_that_cannot_be_measured(tmp_path, tags, cause):
    with pytest.raises(VesselGraphError, match=cause):
        read_image(write_dicom(tmp_path / "a.dcm", RGB, "RGB", **tags))


@pytest.mark.parametrize("tint", [(0, 1, 0), (0.2, 1, 0.1), (0, 1, 1), (1, 0, 0), (0, 0, 1)])
def test_a_monochrome_picture_in_some_channels_is_grey(tint):
    assert np.array_equal(read_image((GREY[..., None] * tint).astype(np.uint8)).pixels, GREY)


def test_a_colour_picture_without_blue_stays_in_colour():
    assert read_image(RGB * np.array([1, 1, 0], np.uint8)).pixels.ndim == 3


def test_a_picture_that_was_read_serves_as_an_image(tmp_path):
    picture = read_image(write_dicom(tmp_path / "a.dcm", RGB, "RGB", ImageLaterality="R"))
    assert read_image(picture).eye == "right"
    assert np.array_equal(picture, RGB)


def test_reading_in_threads_leaves_warnings_alone(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    read_image(tmp_path / "a.png")
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        during = pool.map(
            lambda path: (read_image(path), list(warnings.filters))[1], [tmp_path / "a.png"] * 100
        )
        assert all(filters == before for filters in during)


def test_a_faulty_patient_tag_is_never_quoted(tmp_path, recwarn, caplog):
    path = write_dicom(tmp_path / "a.dcm", RGB, "RGB", PatientBirthDate="19500101")
    path.write_bytes(path.read_bytes().replace(b"19500101", b"1.1.1950"))
    read_image(path)
    assert not recwarn and "1950" not in caplog.text


def test_dicom_has_the_depth_that_it_states_unless_most_of_16_bits_are_unused(tmp_path):
    dim = write_dicom(tmp_path / "a.dcm", (GREY // 8).astype(np.uint16) * 16, "MONOCHROME2", 12)
    assert np.array_equal(read_image(dim).pixels, GREY // 8)
    padded = write_dicom(tmp_path / "b.dcm", GREY.astype(np.uint16) * 16, "MONOCHROME2", 16)
    assert np.array_equal(read_image(padded).pixels, GREY)


@pytest.mark.parametrize(
    ("gain", "offset", "bits"),
    [(256, -32768, 16), (16, -2048, 12), (16, -2048, 16), (16, 0, 16), (128, 0, 16)],
)
def test_signed_dicom(tmp_path, gain, offset, bits):
    grey = (4 * COLS).astype(np.uint8)
    signed = (grey.astype(int) * gain + offset).astype(np.int16)
    path = write_dicom(tmp_path / "a.dcm", signed, "MONOCHROME2", bits)
    assert np.array_equal(read_image(path).pixels, grey)


NOISY = RGB + np.random.default_rng(0).integers(0, 8, RGB.shape, np.uint8)


@pytest.mark.parametrize("syntax", LOSSLESS_CODECS)
@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize(
    ("pixels", "photometric"), [(NOISY, "RGB"), (NOISY[..., 0].copy(), "MONOCHROME2")]
)
def test_compressed_dicom_is_read_whole_or_refused(tmp_path, syntax, bits, pixels, photometric):
    values = pixels if bits == 8 else pixels.astype(np.uint16) << (bits - 8)
    path, stream = (
        write_dicom(tmp_path / "a.dcm", values, photometric, bits),
        LOSSLESS_CODECS[syntax](values, bits),
    )
    assert np.array_equal(read_image(compressed(path, syntax, stream)).pixels, pixels)
    with pytest.raises(VesselGraphError, match="cannot read"):
        read_image(compressed(path, syntax, stream[:-500] + stream[-200:]))


def test_a_dicom_jpeg_with_lost_data_is_refused(tmp_path):
    stream = imagecodecs.jpeg8_encode(NOISY, 98)
    path = write_dicom(tmp_path / "a.dcm", NOISY, "YBR_FULL")
    with pytest.raises(VesselGraphError, match="Corrupt JPEG"):
        read_image(compressed(path, pydicom.uid.JPEGBaseline8Bit, stream[:-500] + stream[-200:]))


@pytest.mark.parametrize("implicit", [True, False])
def test_dicom_without_a_preamble(tmp_path, implicit):
    path = write_dicom(tmp_path / "IM1", RGB, "RGB")
    dataset = pydicom.dcmread(path)
    path.write_bytes(path.read_bytes()[132:])
    assert np.array_equal(read_image(path).pixels, RGB)
    bare = pydicom.Dataset({tag: dataset[tag] for tag in dataset.keys()})  # noqa: SIM118
    bare.save_as(path, implicit_vr=implicit, little_endian=True)
    assert np.array_equal(read_image(path).pixels, RGB)


@pytest.mark.parametrize("spacing_mm", [0.0847, 0.169, 0.2646, 0.05, 0.0001])
def test_a_spacing_that_is_not_the_retinas_is_left_out(tmp_path, spacing_mm):
    large = cv2.resize(NOISY, (600, 600))
    path = write_dicom(tmp_path / "a.dcm", large, "RGB", PixelSpacing=[spacing_mm] * 2)
    assert read_image(path).um_per_px is None
