#include <bit>
#include <cmath>

#include "gpuwhy/texture.hpp"
#include "views/view_testing.hpp"

namespace gpuwhy::testing {
namespace {

using Arrays = OnFakeArrays;
using Textures = OnFakeArrays;

constexpr ArrayShape small_shape{.width = 2, .height = 2};

static_assert(!std::is_copy_constructible_v<Array> && !std::is_copy_constructible_v<Texture>);
static_assert(!std::is_constructible_v<Texture, Array>, "the array would die first");

TEST_F(Arrays, OfEveryKindReachTheDriverAndAreReadBack) {
  struct Kind {
    ArrayShape shape;
    std::size_t depth;
    unsigned flags;
  };
  for (Kind kind :
       std::vector<Kind>{{{.width = 9}, 0, 0},
                         {{.width = 9, .layers = 1}, 1, CUDA_ARRAY3D_LAYERED},
                         {{.width = 9, .height = 5}, 0, 0},
                         {{.width = 9, .height = 5, .depth = 7}, 7, 0},
                         {{.width = 9, .height = 9, .cubemap = true}, 6, CUDA_ARRAY3D_CUBEMAP},
                         {{.width = 9, .height = 9, .layers = 2, .cubemap = true},
                          12,
                          CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_LAYERED}}) {
    for (const unsigned levels : {0, 1, 3, 4}) {
      kind.shape.levels = levels;
      const Array array{kind.shape};
      EXPECT_EQ(array.handle()->descriptor.Depth, kind.depth);
      EXPECT_EQ(array.handle()->descriptor.Flags, kind.flags);
      const auto read = levels > 0 ? ArrayRef{array.mipmapped_handle()} : ArrayRef{array.handle()};
      EXPECT_EQ(read.shape(), kind.shape);
    }
  }
}

TEST_F(Arrays, ThatCannotExistAreRefusedWithTheCause) {
  const auto refused = [](const ArrayShape& shape) { return refusal([&] { Array{shape}; }); };
  EXPECT_THAT(refused({}), HasSubstr("width is 0"));
  EXPECT_THAT(refused({.width = 4, .depth = 4}), HasSubstr("needs a height"));
  EXPECT_THAT(refused({.width = 4, .height = 4, .depth = 2, .layers = 2}), HasSubstr("no depth"));
  EXPECT_THAT(refused({.width = 4, .height = 5, .cubemap = true}), HasSubstr("square"));
  EXPECT_THAT(refused({.width = 7, .levels = 4}), HasSubstr("at most 3 levels"));
  EXPECT_THAT(refused({.channels = 3, .width = 4}), HasSubstr("1, 2 or 4 channels"));
  EXPECT_THAT(refused({ArrayFormat::bc5, 4, 4, 4}), HasSubstr("channels = 2"));
  EXPECT_THAT(refusal([] { ArrayRef{CUarray{}}; }), HasSubstr("null"));
}

TEST_F(Arrays, NameTheDriversFailure) {
  const auto failure = [] { return refusal<DriverError>([] { Array{small_shape}; }); };
  driver.failures = {{"cuInit", CUDA_ERROR_NO_DEVICE}};
  EXPECT_THAT(failure(), HasSubstr("start the CUDA driver: CUDA_ERROR_NO_DEVICE"));
  driver.failures = {{"cuArray3DCreate_v2", CUDA_ERROR_OUT_OF_MEMORY}};
  EXPECT_THAT(failure(), ::testing::AllOf(HasSubstr("width=2"), HasSubstr("OUT_OF_MEMORY")));
}

TEST_F(Arrays, TakeOneLevelOrOneLayer) {
  Array cubes{{.width = 2, .height = 2, .layers = 3, .levels = 2, .cubemap = true}};
  cubes.upload("abcdef", 6, {.level = 1, .layer = 1});
  EXPECT_EQ(cubes.handle(1)->bytes, "??????abcdef??????");
  cubes.upload("ABCDEFGHIJKLMNOPQR", 18, {.level = 1});
  EXPECT_EQ(cubes.handle(1)->bytes, "ABCDEFGHIJKLMNOPQR");
  EXPECT_EQ(cubes.handle(0)->bytes, std::string(72, '?'));
}

TEST_F(Arrays, QueueAnUploadOnTheCallersStream) {
  Array array{small_shape};
  array.upload("abcd", 4, {.stream = CU_STREAM_PER_THREAD});
  EXPECT_EQ(array.handle()->bytes, "????");
  cuStreamSynchronize(CU_STREAM_PER_THREAD);
  EXPECT_EQ(array.handle()->bytes, "abcd");
}

TEST_F(Arrays, RefuseAnUploadThatDoesNotFit) {
  Array array{small_shape};
  EXPECT_THAT(refusal([&] { array.upload("abc", 3); }),
              HasSubstr("2x2x1 elements of uint8x1 take 4"));
  EXPECT_THAT(refusal([&] { array.upload("a", 1, {.level = 1}); }), HasSubstr("no level 1"));
  EXPECT_THAT(refusal([&] { array.upload("abcd", 4, {.layer = 1}); }), HasSubstr("no layer 1"));
  EXPECT_THAT(refusal([&] { array.upload(nullptr, 4); }), HasSubstr("null"));
  EXPECT_EQ(array.handle()->bytes, "????");
}

TEST_F(Textures, AndArraysHandOverWhatTheyOwn) {
  Array first{small_shape};
  Array second{{.width = 4, .levels = 2}};
  second = std::move(first);
  EXPECT_TRUE(driver.mipmapped.empty());
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_THAT(refusal([&] { Texture{first}; }), HasSubstr("moved from"));

  Texture kept{second};
  Texture replaced{second};
  const auto handle = kept.handle();
  replaced = std::move(kept);
  EXPECT_EQ(replaced.handle(), handle);
  EXPECT_THAT(driver.textures, ::testing::ElementsAre(::testing::Key(handle)));
}

TEST_F(Textures, AndArraysStayInTheirContextAndLeaveTheCallersAlone) {
  CUctx_st home;
  CUctx_st other;
  cuCtxSetCurrent(&home);
  {
    Array array{small_shape};
    cuCtxSetCurrent(&other);
    array.upload("abcd", 4);
    const Texture texture{array};
    EXPECT_EQ(driver.textures.at(texture.handle()).context, &home);
  }
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  EXPECT_EQ(current, &other);
}

TEST_F(Textures, AndArraysOutliveTheDriver) {
  {
    const Array array{small_shape};
    const Texture texture{array};
    driver.failures = {{"cuCtxGetCurrent", CUDA_ERROR_DEINITIALIZED}};
  }
  EXPECT_EQ(driver.plain.size() + driver.textures.size(), 2U) << "a dead driver was called";
  driver = {};
}

TEST_F(Textures, PassTheViewAndTheSamplerOn) {
  const Array array{{ArrayFormat::uint32, 4, 8, 4, 0, 3, 3}};
  const ResourceView view =
      array.view({.format = ViewFormat::bc7, .first_level = 1, .first_layer = 2});
  const Texture texture{array,
                        view,
                        {.address = {AddressMode::wrap, AddressMode::border, AddressMode::mirror},
                         .filter = FilterMode::linear,
                         .srgb = true,
                         .max_anisotropy = 8,
                         .level_bias = 0.5F,
                         .min_level = 0.25F,
                         .max_level = 1,
                         .border_color = {1, 2, 3, 4}}};
  const FakeTexture& made = driver.textures.at(texture.handle());
  EXPECT_EQ(made.resource.resType, CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
  EXPECT_EQ(made.resource.res.mipmap.hMipmappedArray, array.mipmapped_handle());
  EXPECT_EQ(std::bit_cast<ResourceView>(made.view.value()), view);
  const CUDA_TEXTURE_DESC& sampler = made.sampler;
  EXPECT_EQ(sampler.addressMode[1], CU_TR_ADDRESS_MODE_BORDER);
  EXPECT_EQ(sampler.addressMode[2], CU_TR_ADDRESS_MODE_MIRROR);
  EXPECT_EQ(sampler.filterMode, CU_TR_FILTER_MODE_LINEAR);
  EXPECT_EQ(sampler.mipmapFilterMode, CU_TR_FILTER_MODE_POINT);
  EXPECT_EQ(sampler.flags, unsigned{CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB});
  EXPECT_EQ(sampler.maxAnisotropy, 8U);
  EXPECT_EQ((std::array{sampler.mipmapLevelBias, sampler.minMipmapLevelClamp,
                        sampler.maxMipmapLevelClamp, sampler.borderColor[3]}),
            (std::array{0.5F, 0.25F, 1.0F, 4.0F}));
}

TEST_F(Textures, ReadTheFormatNoneAsTheArraysOwn) {
  const Array array{{ArrayFormat::float16, 2, 2, 2}};
  const Texture viewed{array, ResourceView{.width = 2, .height = 2}};
  EXPECT_EQ(driver.textures.at(viewed.handle()).view.value().format, CU_RES_VIEW_FORMAT_FLOAT_2X16);
  const Texture plain{array};
  EXPECT_FALSE(driver.textures.at(plain.handle()).view);
}

TEST_F(Textures, RefuseABadViewOrSamplerWithTheRule) {
  const Array array{small_shape};
  const Array chain{{.format = ArrayFormat::uint32, .width = 4, .levels = 2}};
  EXPECT_THAT(refusal([&] {
                Texture(array, ResourceView{ViewFormat::bc1, 8, 8});
              }),
              HasSubstr("[block-array]"));
  const auto refused = [](const Array& sampled, const SamplerOptions& sampler) {
    return refusal([&] { Texture(sampled, std::nullopt, sampler); });
  };
  EXPECT_THAT(refused(chain, {.filter = FilterMode::linear}), HasSubstr("needs floats"));
  EXPECT_THAT(refused(array, {.filter = FilterMode::linear, .read_as_integer = true}),
              HasSubstr("needs floats"));
  EXPECT_THAT(refused(chain, {.normalized_coordinates = false}), HasSubstr("mipmapped"));
  EXPECT_THAT(refused(array, {.address = {AddressMode::mirror}, .normalized_coordinates = false}),
              HasSubstr("wrap and mirror"));
  EXPECT_THAT(refused(array, {.seamless_cubemap = true}), HasSubstr("needs a cubemap"));
  EXPECT_THAT(refused(chain, {.min_level = 2, .max_level = 1}), HasSubstr("min_level, 2,"));
  EXPECT_THAT(refused(chain, {.min_level = NAN}), HasSubstr("min_level, nan,"));
  driver.failures = {{"cuTexObjectCreate", CUDA_ERROR_OUT_OF_MEMORY}};
  EXPECT_THAT(refusal<DriverError>([&] { Texture{array}; }), HasSubstr("create the texture"));
}

}  // namespace
}  // namespace gpuwhy::testing
