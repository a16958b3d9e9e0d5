#include "gpuwhy/dds.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <map>
#include <numeric>
#include <random>

#include "gpuwhy/texture.hpp"
#include "support/temporary_folder.hpp"
#include "views/view_testing.hpp"

namespace gpuwhy::testing {
namespace {

using DdsUpload = OnFakeArrays;

/// Offsets in the file.
enum Field : std::size_t {
  size_at = 4,
  height_at = 12,
  width_at = 16,
  depth_at = 24,
  levels_at = 28,
  pixel_flags_at = 80,
  code_at = 84,
  caps2_at = 112,
  dxgi_at = 128,
  dimension_at = 132,
  misc_at = 136,
  layers_at = 140,
};
using Fields = std::map<Field, std::uint32_t>;

std::string with_fields(std::string file, const Fields& fields) {
  for (const auto& [offset, value] : fields) std::memcpy(&file.at(offset), &value, sizeof value);
  return file;
}

/// A file of one 4x4 image, unless `fields` say otherwise.
std::string legacy_dds(const char* code, const std::string& data, const Fields& fields = {}) {
  std::string header = "DDS " + std::string(124, '\0');
  header.replace(code_at, 4, code, 4);
  header =
      with_fields(header, {{size_at, 124}, {height_at, 4}, {width_at, 4}, {pixel_flags_at, 4}});
  return with_fields(header + data, fields);
}

std::string dx10_dds(std::uint32_t dxgi, const std::string& data, const Fields& fields = {}) {
  const Fields extension{{dxgi_at, dxgi}, {dimension_at, 3}, {layers_at, 1}};
  return with_fields(legacy_dds("DX10", std::string(20, '\0') + data, extension), fields);
}

/// A block for each letter, which fills it. A dot is a block of zeros.
std::string lettered(std::string_view letters, std::size_t block_bytes = 8) {
  std::string blocks;
  for (const char letter : letters) blocks.append(block_bytes, letter == '.' ? '\0' : letter);
  return blocks;
}

/// Two layers of 10x5 texels in BC1, each with levels of 3x2, 2x1, 1x1 and 1x1 blocks.
std::string layered_dds() {
  return dx10_dds(71, lettered("abcdefghijABCDEFGHIJ"),
                  {{width_at, 10}, {height_at, 5}, {levels_at, 4}, {layers_at, 2}});
}

std::string dds_refusal(const std::string& file) {
  return refusal([&] { DdsImage::parse(file); });
}

TEST(Dds, KnowsEveryLegacyCode) {
  using enum ViewFormat;
  for (const auto& [code, format] : std::map<const char*, ViewFormat>{{"DXT1", bc1},
                                                                      {"DXT2", bc2},
                                                                      {"DXT3", bc2},
                                                                      {"DXT4", bc3},
                                                                      {"DXT5", bc3},
                                                                      {"ATI1", bc4},
                                                                      {"BC4U", bc4},
                                                                      {"BC4S", bc4_signed},
                                                                      {"ATI2", bc5},
                                                                      {"BC5U", bc5},
                                                                      {"BC5S", bc5_signed}}) {
    const bool small = format == bc1 || format == bc4 || format == bc4_signed;
    EXPECT_EQ(DdsImage::parse(legacy_dds(code, lettered("a", small ? 8 : 16))).format(), format);
  }
}

TEST(Dds, KnowsEveryCompressedDxgiFormat) {
  std::string names;
  for (std::uint32_t dxgi = 0; dxgi < 200; ++dxgi) {
    const bool small = (dxgi >= 70 && dxgi <= 72) || (dxgi >= 79 && dxgi <= 81);
    const std::string file = dx10_dds(dxgi, lettered("a", small ? 8 : 16));
    if (dxgi < 70 || (dxgi > 84 && dxgi < 94) || dxgi > 99) {
      EXPECT_THAT(dds_refusal(file), HasSubstr("DXGI format " + std::to_string(dxgi) + ";"));
      continue;
    }
    const auto image = DdsImage::parse(file);
    names += ::testing::PrintToString(image.format()) + (image.srgb() ? "/srgb " : " ");
  }
  EXPECT_EQ(names,
            "bc1 bc1 bc1/srgb bc2 bc2 bc2/srgb bc3 bc3 bc3/srgb bc4 bc4 bc4_signed bc5 bc5 "
            "bc5_signed bc6h bc6h bc6h_signed bc7 bc7 bc7/srgb ");
}

TEST(Dds, FindsEachLevelLayerAndFace) {
  const auto image = DdsImage::parse(layered_dds());
  EXPECT_EQ(image.shape(), (ArrayShape{ArrayFormat::bc1, 4, 10, 5, 0, 2, 4}));
  EXPECT_EQ(image.blocks(0), lettered("abcdef"));
  EXPECT_EQ(image.blocks(1, 1), lettered("GH"));
  EXPECT_EQ(image.blocks(3, 1), lettered("J"));
  EXPECT_THAT(refusal([&] { image.blocks(4); }), HasSubstr("no level 4"));

  const auto cube = DdsImage::parse(legacy_dds("DXT1", lettered("abcdef"), {{caps2_at, 0xfe00}}));
  EXPECT_EQ(cube.blocks(0, 0, 4), lettered("e"));
  const auto cubes =
      DdsImage::parse(dx10_dds(71, lettered("abcdefABCDEF"), {{misc_at, 4}, {layers_at, 2}}));
  EXPECT_EQ(cubes.blocks(0, 1, 2), lettered("C"));
  const auto volume = DdsImage::parse(legacy_dds(
      "DXT1", lettered("abcdefg"), {{caps2_at, 0x200000}, {depth_at, 5}, {levels_at, 2}}));
  EXPECT_EQ(volume.blocks(1), lettered("fg"));
}

TEST(Dds, ReadsWhatRealWritersGetWrong) {
  const Fields chain{{width_at, 8}, {height_at, 8}, {levels_at, 4}};
  const auto padded = DdsImage::parse(legacy_dds("ATI1", lettered("abcde.f.g."), chain));
  EXPECT_EQ(padded.blocks(2), lettered("f"));
  EXPECT_EQ(padded.blocks(3), lettered("g"));
  EXPECT_THAT(dds_refusal(legacy_dds("ATI1", lettered("abcdefg.."), chain)), HasSubstr("goes on"));

  const Fields blanks{{dimension_at, 0}, {layers_at, 0}};
  EXPECT_EQ(DdsImage::parse(dx10_dds(71, lettered("a"), blanks)).shape(),
            (ArrayShape{ArrayFormat::bc1, 4, 4, 4}));
}

TEST(Dds, RefusesAFileCutAtAnyByte) {
  const std::string file = layered_dds();
  for (std::size_t size = 0; size < file.size(); ++size) {
    ASSERT_THAT(dds_refusal(file.substr(0, size)),
                HasSubstr("is cut: it has " + std::to_string(size) + " of"));
  }
}

TEST(Dds, RefusesALyingHeaderWithTheCause) {
  for (const auto& [fields, cause] : std::vector<std::pair<Fields, const char*>>{
           {{{size_at, 100}}, "own size as 100"},
           {{{pixel_flags_at, 0x41}}, "not compressed"},
           {{{code_at, 113}}, "format 113;"},
           {{{width_at, 0}}, "each side must be 1 to"},
           {{{width_at, ~0U}, {height_at, ~0U}}, "each side must be 1 to"},
           {{{width_at, 13}},
            "308 of the 340 bytes that its header promises (13x5 bc1, 4 levels, 2 layers)"},
           {{{width_at, 8}}, "goes on after"},
           {{{levels_at, 3}}, "goes on after"},
           {{{levels_at, 5}}, "5 mip levels, where that size allows 4"},
           {{{layers_at, ~0U}}, "4294967295 layers"},
           {{{dxgi_at, 98}}, "is cut"},
           {{{dimension_at, 2}}, "resource dimension 2"},
           {{{dimension_at, 4}}, "a volume cannot also be"},
           {{{misc_at, 4}}, "must be square"}}) {
    EXPECT_THAT(dds_refusal(with_fields(layered_dds(), fields)), HasSubstr(cause));
  }
  EXPECT_THAT(dds_refusal("\x89PNG"), HasSubstr("not a DDS file"));
  EXPECT_THAT(dds_refusal(legacy_dds("DXT1", "", {{caps2_at, 0xe00}})), HasSubstr("2 of its 6"));
  EXPECT_THAT(dds_refusal(legacy_dds("\x1b[2J", "")), ::testing::Not(HasSubstr("\x1b")));
}

TEST(Dds, ReadsAFileAndNamesItInErrors) {
  const TemporaryFolder folder;
  const std::string path = folder / "image.dds";
  const auto read_refusal = [](const std::string& name) {
    return refusal([&] { DdsImage::read(name); });
  };
  EXPECT_EQ(read_refusal(path), path + ": No such file or directory");
  EXPECT_EQ(read_refusal(folder.path()), folder.path() + ": Is a directory");
  std::ofstream{path} << legacy_dds("DXT1", lettered("a"));
  EXPECT_EQ(DdsImage::read(path).blocks(0), lettered("a"));
  std::ofstream{path} << layered_dds() << '\n';
  EXPECT_THAT(read_refusal(path), HasSubstr("image.dds: the DDS file goes on after the 308 bytes"));
  // Two terabytes, which must not be allocated on the header's word.
  std::ofstream{path} << dx10_dds(98, "",
                                  {{width_at, 32768}, {height_at, 32768}, {layers_at, 2048}});
  EXPECT_THAT(read_refusal(path), HasSubstr("is cut: it has 148 of the 2199023255700 bytes"));
}

TEST_F(DdsUpload, PadsEachLevelSoThatTheViewHalvesEvenly) {
  const BlockArray loaded = DdsImage::parse(layered_dds()).upload(CU_STREAM_PER_THREAD);
  EXPECT_EQ(loaded.view, (ResourceView{ViewFormat::bc1, 16, 8, 2, 0, 2, 0, 1}));
  EXPECT_EQ(loaded.array.handle(0)->bytes, lettered("abc.def.ABC.DEF."));
  EXPECT_EQ(loaded.array.handle(1)->bytes, lettered("ghGH"));
  EXPECT_EQ(loaded.array.handle(2)->bytes, lettered("iI"));
}

TEST_F(DdsUpload, PadsEachSliceOfAVolume) {
  const Fields fields{{height_at, 12}, {depth_at, 2}, {levels_at, 2}, {dimension_at, 4}};
  const BlockArray loaded = DdsImage::parse(dx10_dds(80, lettered("abcdefgh"), fields)).upload();
  EXPECT_EQ(loaded.array.handle(0)->bytes, lettered("abc.def."));
  EXPECT_EQ(loaded.array.handle(1)->bytes, lettered("gh"));
}

TEST_F(DdsUpload, KeepsEveryLevelInANativeArray) {
  const Array array = DdsImage::parse(with_fields(layered_dds(), {{dxgi_at, 72}})).upload_native();
  EXPECT_EQ(array.handle(0)->bytes, lettered("abcdefABCDEF"));
  EXPECT_EQ(array.handle(3)->bytes, lettered("jJ"));
  const Texture texture{array};
  EXPECT_NE(driver.textures.at(texture.handle()).sampler.flags & CU_TRSF_SRGB, 0U);
}

TEST_F(DdsUpload, RefusesToPadACubemap) {
  const Fields fields{{width_at, 3}, {height_at, 3}, {misc_at, 4}};
  const auto image = DdsImage::parse(dx10_dds(71, lettered("abcdef"), fields));
  EXPECT_THAT(refusal([&] { image.upload(); }), HasSubstr("from 3 to 4 texels; use upload_native"));
  EXPECT_EQ(image.upload_native().handle()->bytes, lettered("abcdef"));
}

TEST_F(DdsUpload, FreesTheArrayWhenACopyFails) {
  driver.failures = {{"cuMemcpy3DAsync_v2", CUDA_ERROR_OUT_OF_MEMORY}};
  EXPECT_THAT(refusal<DriverError>([] { DdsImage::parse(layered_dds()).upload(); }),
              HasSubstr("upload to the array"));
}

TEST_F(DdsUpload, GivesAValidViewWithEveryBlockAtAnySize) {
  std::mt19937 dice;
  for (int round = 0; round < 300; ++round) {
    const std::uint32_t width = 1 + dice() % 150;
    const std::uint32_t height = 1 + dice() % 150;
    const std::uint32_t levels = 1 + dice() % std::bit_width(std::max(width, height));
    std::vector<std::ptrdiff_t> sizes;
    for (std::uint32_t level = 0; level < levels; ++level) {
      const auto blocks = [&](std::uint32_t side) { return (std::max(side >> level, 1U) + 3) / 4; };
      sizes.push_back(2 * 8 * blocks(width) * blocks(height));
    }
    const std::string data(std::accumulate(sizes.begin(), sizes.end(), std::ptrdiff_t{0}), 'x');
    const Fields fields{
        {width_at, width}, {height_at, height}, {levels_at, levels}, {layers_at, 2}};
    const BlockArray loaded = DdsImage::parse(dx10_dds(71, data, fields)).upload();
    ASSERT_EQ(validate_view(loaded.array.shape(), loaded.view), std::nullopt);
    ASSERT_GE(loaded.view.last_mipmap_level + 3, levels);
    for (std::uint32_t level = 0; level <= loaded.view.last_mipmap_level; ++level) {
      ASSERT_EQ(std::ranges::count(loaded.array.handle(level)->bytes, 'x'), sizes[level]);
    }
  }
}

}  // namespace
}  // namespace gpuwhy::testing
