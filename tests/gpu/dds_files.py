"""Writes DDS files of random blocks, and decodes those blocks with Pillow or bcdec."""

import struct
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

# Name: bytes in a block, DXGI format, legacy code, Pillow's mode and decoder arguments.
FORMATS = {
    "bc1": (8, 71, b"DXT1", "RGBA", (1, "DXT1")),
    "bc2": (16, 74, b"DXT3", "RGBA", (2, "DXT3")),
    "bc3": (16, 77, b"DXT5", "RGBA", (3, "DXT5")),
    "bc4": (8, 80, b"ATI1", "L", (4, "BC4")),
    "bc4_signed": (8, 81, b"BC4S", "RGB", (5, "BC5S")),
    "bc5": (16, 83, b"ATI2", "RGB", (5, "BC5")),
    "bc5_signed": (16, 84, b"BC5S", "RGB", (5, "BC5S")),
    "bc6h": (16, 95, None, None, None),
    "bc6h_signed": (16, 96, None, None, None),
    "bc7": (16, 98, None, "RGBA", (7, "BC7")),
    "bc7_srgb": (16, 99, None, "RGBA", (7, "BC7")),
}
CHANNELS = {"bc4": 1, "bc5": 2, "bc6h": 3}


@dataclass
class Dds:
    format: str
    width: int
    height: int
    depth: int = 0
    layers: int = 1
    cubemap: bool = False
    mipmapped: bool = True

    def __post_init__(self):
        side = max(self.width, self.height, self.depth)
        self.levels = side.bit_length() if self.mipmapped else 1
        self.channels = CHANNELS.get(self.format.split("_")[0], 4)
        random = np.random.default_rng(self.width * 1000 + self.height)
        surfaces = self.layers * (6 if self.cubemap else 1)
        self.blocks = [self.random_level(random, surfaces, level) for level in range(self.levels)]

    def size(self, level):
        return [max(1, side >> level) for side in (self.width, self.height, self.depth)]

    def random_level(self, random, surfaces, level):
        width, height, depth = self.size(level)
        shape = (surfaces, depth, -(-height // 4), -(-width // 4), FORMATS[self.format][0])
        blocks = random.integers(0, 256, shape, np.uint8)
        if self.format.startswith("bc7"):
            # The lowest set bit is the mode: make all eight as likely, and none invalid.
            blocks[..., 0] = (blocks[..., 0] | 1) << random.integers(0, 8, shape[:-1], np.uint8)
        if self.format in ("bc4_signed", "bc5_signed"):
            # The end points -127 and -128 both mean -1. Decoders differ on whether the first is
            # the larger, which selects the palette, so that pair has no right answer.
            halves = blocks.view(np.int8).reshape(-1, 8)
            halves[(halves[:, 0] == -127) & (halves[:, 1] == -128), 1] = -127
        return blocks

    def to_bytes(self):
        _, dxgi, code, _, _ = FORMATS[self.format]
        legacy = code and self.layers == 1
        caps2 = (0xFE00 if self.cubemap else 0) | (0x200000 if self.depth else 0)
        sizes = (self.height, self.width, 0, self.depth, self.levels)
        header = struct.pack("<4s7I44x", b"DDS ", 124, 0x21007, *sizes)
        header += struct.pack("<2I4s20x2I12x", 32, 4, code if legacy else b"DX10", 0x1000, caps2)
        if not legacy:
            dimension = 4 if self.depth else 3
            header += struct.pack("<5I", dxgi, dimension, 4 * self.cubemap, self.layers, 0)
        chains = zip(*self.blocks, strict=True)
        return header + b"".join(level.tobytes() for chain in chains for level in chain)

    def decode(self, level):
        """A level's texels, in 255ths of their range, or as they are for BC6H."""
        if self.format.startswith("bc6h"):
            return self.decode_halves(level)
        _, _, _, mode, arguments = FORMATS[self.format]
        width, height, _ = self.size(level)
        blocks = self.blocks[level]
        if self.format == "bc4_signed":  # Pillow knows it only as each half of BC5.
            blocks = np.concatenate([blocks, blocks], axis=-1)
        slices = [
            Image.frombytes(mode, (width, height), part.tobytes(), "bcn", arguments)
            for surface in blocks
            for part in surface
        ]
        texels = np.array(slices, np.float64).reshape(-1, len(mode))[:, : self.channels]
        if self.format.endswith("srgb"):
            color = texels[:, :3] / 255
            curve = ((color + 0.055) / 1.055) ** 2.4
            texels[:, :3] = 255 * np.where(color <= 0.04045, color / 12.92, curve)
        return texels

    def decode_halves(self, level):
        """Pillow cuts BC6H to 8 bits, so bcdec decodes it."""
        codecs = pytest.importorskip("imagecodecs")
        width, height, _ = self.size(level)
        rows, columns = self.blocks[level].shape[2:4]
        kind = -6 if self.format.endswith("signed") else 6
        slices = [
            codecs.bcn_decode(part.tobytes(), kind, shape=(4 * rows, 4 * columns, 3))
            for surface in self.blocks[level]
            for part in surface
        ]
        return np.array(slices, np.float64)[:, :height, :width].reshape(-1, 3)

    def as_decoded(self, sampled):
        """The GPU's floats on the scale of `decode`."""
        texels = sampled.reshape(-1, 4)[:, : self.channels].astype(np.float64)
        if self.format.startswith("bc6h"):
            return texels
        return 128 + 127 * texels if self.format.endswith("signed") else 255 * texels
