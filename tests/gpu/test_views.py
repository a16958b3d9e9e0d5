"""Resource views, arrays, textures and DDS files, through the library on the real GPU."""

import random
import subprocess

import pytest
from conftest import HERE

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")

from dds_files import FORMATS, Dds  # noqa: E402

# In 255ths. BC1 to BC5 leave the GPU free to blend a block's end points coarsely: allow 3% of the
# range, and rounding. BC6H and BC7 are exact, but the sRGB curve is a table.
TOLERANCE = dict.fromkeys(FORMATS, 9) | {"bc6h": 0, "bc6h_signed": 0, "bc7": 0.01, "bc7_srgb": 1}


def succeed(*command):
    result = subprocess.run([str(word) for word in command], capture_output=True, timeout=60)
    assert result.returncode == 0, result.stderr.decode()
    return result


@pytest.fixture(scope="module")
def view_texels(library_program):
    return library_program(HERE / "programs" / "view_texels.cu")


@pytest.fixture
def largest_error(view_texels, tmp_path):
    """Compares every texel of some files with the decoder's, through a view and without one."""

    def compare(files):
        paths = [tmp_path / f"{index}.dds" for index in range(len(files))]
        for dds, path in zip(files, paths, strict=True):
            path.write_bytes(dds.to_bytes())
        succeed(view_texels, "dds", *paths)
        errors = {}
        for dds, path in zip(files, paths, strict=True):
            levels = [dds.decode(level) for level in range(dds.levels)]
            for suffix, fewest in (("native", dds.levels), ("view", max(1, dds.levels - 2))):
                sampled = dds.as_decoded(np.fromfile(f"{path}.{suffix}", np.float32))
                assert len(sampled) >= sum(map(len, levels[:fewest])), (dds, suffix)
                wanted = np.concatenate(levels)[: len(sampled)]
                errors[f"{dds} {suffix}"] = np.abs(sampled - wanted).max(), TOLERANCE[dds.format]
        wrong = [f"{case}: {e}" for case, (e, allowed) in errors.items() if not e <= allowed]
        assert not wrong, "\n".join(wrong)
        return max(error for error, _ in errors.values())

    return compare


@pytest.mark.parametrize("api", ["driver", "runtime"])
def test_the_validator_foretells_the_driver_on_fresh_pairs(library_program, api, record_property):
    program = library_program(HERE / "programs" / "view_verdicts.cu", "-lcuda")
    seed = random.randrange(1 << 30)
    record_property(f"view_verdicts {api}, seed", seed)
    result = succeed(program, api, seed, 2000)
    assert result.stdout.count(b"\n+") > 5000 and result.stdout.count(b"\n-") > 5000
    record_property(f"view_verdicts {api}", result.stderr.decode())


@pytest.mark.parametrize(
    "check", ["plain_formats", "ranges", "runtime_arrays", "streams", "samplers"]
)
def test_texels_are_those_that_were_uploaded(view_texels, check, record_property):
    record_property(f"{check}, values compared", int(succeed(view_texels, check).stdout))


@pytest.mark.parametrize("name", FORMATS)
def test_compressed_texels_match_the_decoder(largest_error, name, record_property):
    files = [
        Dds(name, 256, 128),
        Dds(name, 101, 62, mipmapped=False),
        Dds(name, 260, 131, layers=3),
        Dds(name, 32, 32, cubemap=True),
        Dds(name, 16, 16, layers=3, cubemap=True),
        Dds(name, 22, 13, depth=37),
        Dds(name, 1, 1),
    ]
    record_property(f"{name}, largest error", f"{largest_error(files):.2f}")


def test_mip_chains_of_any_size_match_pillow(largest_error):
    sizes = random.Random(1)
    sides = [(sizes.randint(1, 300), sizes.randint(1, 300)) for _ in range(30)]
    sides += [(1, 700), (1000, 3), (2, 2), (5, 4)]
    largest_error([Dds(name, *side, layers=2) for side in sides for name in ("bc4", "bc7")])


def test_the_example_renders_what_pillow_reads(library_program, tmp_path):
    if subprocess.run(
        ["c++", "-E", "-xc++", "-"], input=b"#include <png.h>", capture_output=True
    ).returncode:
        pytest.skip("libpng's header is not installed")
    program = library_program(HERE.parents[1] / "examples" / "render_dds.cu", "-lpng", "-lz")
    source, png = tmp_path / "in.dds", tmp_path / "out.png"

    source.write_bytes(Dds("bc7", 203, 90).to_bytes())
    succeed(program, source, png)
    assert np.array_equal(Image.open(png), Image.open(source))

    for dds, level, image in (
        (Dds("bc7", 50, 21, layers=3), 1, 2),
        (Dds("bc7", 12, 12, cubemap=True), 0, 4),
    ):
        source.write_bytes(dds.to_bytes())
        succeed(program, source, png, level, image)
        wanted = dds.decode(level).reshape(len(dds.blocks[level]), -1)[image]
        assert np.array_equal(np.ravel(Image.open(png)), wanted)
