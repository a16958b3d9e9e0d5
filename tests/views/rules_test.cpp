#include <fstream>
#include <set>
#include <sstream>
#include <unordered_set>

#include "gpuwhy/resource_view.hpp"
#include "views/view_testing.hpp"

namespace gpuwhy::testing {
namespace {

constexpr ArrayShape rgba_array{ArrayFormat::uint8, 4, 64, 32};
constexpr ArrayShape block_array{ArrayFormat::uint32, 2, 16, 8};
constexpr ArrayShape stacked_array{ArrayFormat::float32, 1, 16, 8, 0, 5, 4};
constexpr ArrayShape cubes_array{ArrayFormat::float32, 1, 8, 8, 0, 3, 0, true};

struct RecordedPair {
  std::string line;
  bool accepted;
  std::optional<ViewProblem> problem;
};

ArrayShape recorded_shape(std::istream& words) {
  ArrayShape array;
  std::uint32_t format = 0;
  words >> format >> array.channels >> array.width >> array.height >> array.depth >> array.layers >>
      array.levels >> array.cubemap;
  array.format = ArrayFormat{format};
  return array;
}

ResourceView recorded_view(std::istream& words) {
  ResourceView view;
  std::uint32_t format = 0;
  std::size_t reserved = 0;
  words >> format >> view.width >> view.height >> view.depth >> view.first_mipmap_level >>
      view.last_mipmap_level >> view.first_layer >> view.last_layer >> reserved;
  view.format = ViewFormat{format};
  if (reserved > 0) view.reserved.at(reserved - 1) = 1;
  return view;
}

/// What a real driver said of each pair, beside what the validator says now.
std::vector<RecordedPair> recorded_pairs() {
  std::ifstream file{GPUWHY_SOURCE_DIR "/tests/views/verdicts.txt"};
  std::vector<RecordedPair> pairs;
  std::optional<ArrayShape> array;
  for (std::string line, kind; std::getline(file, line);) {
    std::istringstream words{line};
    words >> kind;
    if (kind == "array") array = recorded_shape(words);
    if (kind == "linear") array.reset();
    if (kind == "+" || kind == "-") {
      const ResourceView view = recorded_view(words);
      pairs.push_back({line, kind == "+",
                       array ? validate_view(*array, view) : validate_view(LinearMemory{}, view)});
    }
    EXPECT_TRUE(words) << line;
  }
  return pairs;
}

TEST(ViewRules, ForetellEveryRecordedVerdictOfTheDriver) {
  const auto pairs = recorded_pairs();
  ASSERT_GE(pairs.size(), 2000U);
  for (const RecordedPair& pair : pairs) {
    ASSERT_EQ(pair.accepted, !pair.problem || pair.problem->driver_accepts) << pair.line;
  }
}

TEST(ViewRules, AreDocumentedAsStricterExactlyWhereTheDriverAccepts) {
  std::set<std::pair<std::string, bool>> met;
  for (const RecordedPair& pair : recorded_pairs()) {
    if (pair.problem) met.emplace(pair.problem->rule, pair.accepted);
  }
  std::set<std::pair<std::string, bool>> documented;
  std::ifstream manual{GPUWHY_SOURCE_DIR "/docs/views.md"};
  std::string heading;
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with('#')) heading = line;
    if (!heading.starts_with("### Rules that") || !line.starts_with("| `")) continue;
    documented.emplace(line.substr(3, line.find('`', 3) - 3), heading.ends_with("pass"));
  }
  EXPECT_EQ(met, documented);
}

TEST(ViewRules, NameTheRuleAndTheValues) {
  struct Case {
    ArrayShape array;
    ResourceView view;
    const char* words;
  };
  using enum ViewFormat;
  const std::vector<Case> cases{
      {block_array, {bc1, 16, 8}, "width is 16, but must be 64: four times the array's [width]"},
      {block_array, {bc1, 64, 8}, "height is 8, but must be 32: four times the array's [height]"},
      {block_array, {bc7, 64, 32}, "needs an array of uint32x4, not of uint32x2 [block-array]"},
      {rgba_array, {float32x4, 64, 32}, "16-byte texels, but the uint8x4 array has 4-byte"},
      {rgba_array, {none, 64, 32}, "uint8x4 elements [format-none]"},
      {rgba_array, {ViewFormat{35}, 64, 32}, "0x23 is no view format"},
      {rgba_array, {uint8x4, 64, 32, 1}, "depth is 1, but must be 0"},
      {rgba_array, {uint8x4, 64, 32, 0, 0, 1}, "not 0 to 1 [not-mipmapped]"},
      {rgba_array, {uint8x4, 64, 32, 0, 0, 0, 2, 2}, "not 2 to 2 [not-layered]"},
      {rgba_array, {uint8x4, 64, 32, 0, 0, 0, 0, 0, {0, 0, 9}}, "reserved word 2 is 0x9"},
      {{ArrayFormat::bc7, 4, 8, 8}, {bc7, 8, 8}, "a bc7 array takes no view"},
      {stacked_array, {float32x1, 8, 4, 5, 1, 1}, "must be 16: the array's, at its level 0"},
      {stacked_array, {float32x1, 16, 8, 0}, "must be 5: the array's number of layers [depth]"},
      {stacked_array, {float32x1, 16, 8, 5, 2, 1}, "first level, 2, is past its last, 1"},
      {stacked_array, {float32x1, 16, 8, 5, 0, 4}, "is 4, but the array's is 3 [level-range]"},
      {stacked_array, {float32x1, 16, 8, 5, 0, 0, 3, 2}, "first layer, 3, is past its last, 2"},
      {stacked_array,
       {float32x1, 16, 8, 5, 0, 0, 0, 5},
       "is 5, but the array's is 4 [layer-range]"},
      {cubes_array, {float32x1, 8, 8, 18, 0, 0, 1, 1}, "first layer, 1, is inside a cube"},
      {cubes_array,
       {float32x1, 8, 8, 18, 0, 0, 6, 11},
       "are cubes 1 to 6, but the array's last is 2"},
      {{ArrayFormat::uint32, 2, 5, 4, 0, 0, 2},
       {bc1, 20, 16, 0, 0, 1},
       "needs 3x2 blocks, but the array's holds 2x2"},
  };
  for (const Case& broken : cases) {
    EXPECT_THAT(::testing::PrintToString(validate_view(broken.array, broken.view)),
                HasSubstr(broken.words));
  }
}

TEST(DerivedView, CoversTheWholeArrayByDefault) {
  EXPECT_EQ(derive_view(rgba_array), (ResourceView{ViewFormat::uint8x4, 64, 32}));
  EXPECT_EQ(derive_view(stacked_array),
            (ResourceView{ViewFormat::float32x1, 16, 8, 5, 0, 3, 0, 4}));
  EXPECT_EQ(derive_view(block_array, {ViewFormat::bc4}), (ResourceView{ViewFormat::bc4, 64, 32}));
}

TEST(DerivedView, NarrowsToLevelsLayersAndCubes) {
  EXPECT_EQ(derive_view(stacked_array, {.first_level = 1, .level_count = 2, .first_layer = 3}),
            (ResourceView{ViewFormat::float32x1, 16, 8, 5, 1, 2, 3, 4}));
  EXPECT_EQ(derive_view(cubes_array, {.first_layer = 1}),
            (ResourceView{ViewFormat::float32x1, 8, 8, 18, 0, 0, 6, 7}));
}

TEST(DerivedView, RefusesWhatTheArrayLacks) {
  const auto refused = [](const ViewSelection& selection) {
    return refusal([&] { derive_view(stacked_array, selection); });
  };
  EXPECT_THAT(refused({.first_level = 4}), HasSubstr("[level-range]"));
  EXPECT_THAT(refused({.level_count = 0}), HasSubstr("[level-range]"));
  EXPECT_THAT(refused({.first_layer = 2, .layer_count = ~0U}), HasSubstr("[layer-range]"));
  EXPECT_THAT(refused({.format = ViewFormat::bc1}), HasSubstr("[block-array]"));
}

TEST(ResourceView, OrdersHashesAndPrintsEveryField) {
  std::vector<ResourceView> views(10);
  views[1].reserved[15] = views[2].last_layer = views[3].first_layer = 1;
  views[4].last_mipmap_level = views[5].first_mipmap_level = 1;
  views[6].depth = views[7].height = views[8].width = 1;
  views[9].format = ViewFormat::bc7;
  EXPECT_THAT(std::set(views.rbegin(), views.rend()), ::testing::ElementsAreArray(views));
  EXPECT_EQ(std::unordered_set(views.begin(), views.end()).size(), views.size());
  EXPECT_EQ(
      ::testing::PrintToString(ResourceView{ViewFormat::bc6h_signed, 8, 4, 7, 1, 2, 3, 6}),
      "ResourceView{format=bc6h_signed, width=8, height=4, depth=7, levels=1..2, layers=3..6}");
}

}  // namespace
}  // namespace gpuwhy::testing
