"""The bytes of an image as pixels, or the cause for which they cannot be."""

from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...shading.image_input import SAFE_FORMATS, channels_of, open_untrusted
from .side_files import Unavailable

_UNSUPPORTED_SIGNATURES = {
    b"\xabKTX 20": "a KTX2",
    b"\xabKTX 11": "a KTX",
    b"v/1\x01": "an OpenEXR",
    b"#?RADIANCE": "a Radiance HDR",
}
_EXIF_ORIENTATION = 0x0112


def open_image(data: bytes) -> Any:
    """Return a Pillow image with only its header read, or raise `Unavailable` with the cause."""
    from PIL import Image

    for signature, kind in _UNSUPPORTED_SIGNATURES.items():
        if data.startswith(signature):
            raise Unavailable(f"it is {kind} image, which is not supported; convert it to PNG or JPEG")
    try:
        return open_untrusted(data)
    except (NotImplementedError, Image.DecompressionBombError) as error:
        raise Unavailable(f"Pillow does not support this image ({error})") from error
    except Exception as error:  # Pillow's plug-ins raise many unrelated types for a header they cannot read.
        raise _undecodable(data, f"it is damaged, or not one of {', '.join(SAFE_FORMATS)}") from error


def channels_or_cause(data: bytes) -> NDArray[np.uint8] | str:
    """Return an image's (H, W, 3 or 4) channels, or why it cannot be decoded. Check its size first."""
    try:
        with closing(open_image(data)) as image:
            image.load()
            image.getexif().pop(_EXIF_ORIENTATION, None)  # UVs refer to the pixels as they are stored
            if image.mode == "RGB" and not image.has_transparency_data:
                image.putalpha(255)  # Pillow keeps four bytes a pixel already, so nothing is repacked.
            return channels_of(image, "image")
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise a dozen unrelated types.
        return str(_undecodable(data, f"the image is damaged ({error})"))


def left_out(name: str, cause: object) -> str:
    """Return the warning for an image that cannot be used."""
    return f"the texture '{name:.200}' is left out: {cause}"


def _undecodable(data: bytes, cause: str) -> Unavailable:
    # Some builds of Pillow have no AVIF decoder, so a failure says nothing about the file.
    is_avif = data[4:8] == b"ftyp" and b"avi" in data[8:32]
    return Unavailable("it is an AVIF image that this build of Pillow cannot decode" if is_avif else cause)
