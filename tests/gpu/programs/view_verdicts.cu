// view_verdicts driver|runtime SEED ARRAYS
// Prints the driver's verdict on random pairs of array and view, as tests/views/verdicts.txt keeps
// them, and exits 1 unless validate_view foretold each. Nothing of the library chooses the pairs.

#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <gpuwhy/resource_view.hpp>
#include <iostream>
#include <map>
#include <random>
#include <vector>

using gpuwhy::ArrayFormat;
using gpuwhy::ArrayShape;
using gpuwhy::ResourceView;
using gpuwhy::ViewFormat;

constexpr int views_per_array = 15;

bool through_runtime = false;
std::mt19937 dice;
unsigned below(unsigned limit) { return dice() % limit; }

template <class Value>
Value one_of(std::initializer_list<Value> values) {
  return values.begin()[below(values.size())];
}

void check(int status) {
  if (status == 0) return;
  std::cerr << "CUDA failed with " << status << '\n';
  std::exit(2);
}

ArrayShape random_shape() {
  ArrayShape shape{.format = ArrayFormat{one_of({1U, 2U, 3U, 8U, 9U, 10U, 0x10U, 0x20U})},
                   .channels = one_of({1U, 2U, 4U})};
  const auto set = [&](unsigned format, unsigned channels) {
    shape.format = ArrayFormat{format};
    shape.channels = channels;
  };
  const unsigned family = below(20);
  const unsigned normalized = below(12);
  if (family < 7) set(CU_AD_FORMAT_UNSIGNED_INT32, one_of({2U, 4U}));
  // The runtime refused every texture of these with the sampler that is used here.
  if (family == 7 && !through_runtime)
    set(CU_AD_FORMAT_UNORM_INT8X1 + normalized, 1U << normalized % 3);
  if (family == 8) set(one_of({0x50U, 0x91U, 0x95U, 0x9dU}), 4);

  const auto side = [] { return below(2) != 0 ? 1 + below(90) : 1U << below(7); };
  const unsigned kind = family == 8 ? 2 + below(5) : below(7);
  shape.width = side();
  shape.cubemap = kind >= 5;
  if (kind >= 2) shape.height = shape.cubemap ? shape.width : side();
  if (kind == 3) shape.depth = 1 + below(12);
  if (kind == 1 || kind == 4 || kind == 6) shape.layers = 1 + below(9);
  const unsigned most = std::bit_width(std::max({shape.width, shape.height, shape.depth}));
  if (below(2) != 0) shape.levels = 1 + below(most);
  return shape;
}

std::size_t depth_of(const ArrayShape& shape) {
  return shape.cubemap ? 6 * std::max(shape.layers, 1U) : shape.depth + shape.layers;
}

/// Nothing where the driver has no such array.
std::optional<CUDA_RESOURCE_DESC> create_array(const ArrayShape& shape) {
  const unsigned flags = (shape.layers > 0 ? CUDA_ARRAY3D_LAYERED : 0) |
                         (shape.cubemap ? CUDA_ARRAY3D_CUBEMAP : 0) |
                         (below(5) == 0 ? CUDA_ARRAY3D_SURFACE_LDST : 0);
  const CUDA_ARRAY3D_DESCRIPTOR descriptor{
      shape.width,    shape.height, depth_of(shape), static_cast<CUarray_format>(shape.format),
      shape.channels, flags};
  CUDA_RESOURCE_DESC resource{shape.levels > 0 ? CU_RESOURCE_TYPE_MIPMAPPED_ARRAY
                                               : CU_RESOURCE_TYPE_ARRAY};
  const CUresult result =
      shape.levels > 0
          ? cuMipmappedArrayCreate(&resource.res.mipmap.hMipmappedArray, &descriptor, shape.levels)
          : cuArray3DCreate(&resource.res.array.hArray, &descriptor);
  return result == CUDA_SUCCESS ? std::optional{resource} : std::nullopt;
}

bool runtime_accepts(const CUDA_RESOURCE_DESC& resource, const ResourceView& view) {
  const auto array = std::bit_cast<cudaResourceDesc>(resource);
  const auto same = std::bit_cast<cudaResourceViewDesc>(view);
  const cudaTextureDesc sampler{.normalizedCoords = 1};
  cudaTextureObject_t texture = 0;
  if (cudaCreateTextureObject(&texture, &array, &sampler, &same) != cudaSuccess) return false;
  check(cudaDestroyTextureObject(texture));
  return true;
}

bool driver_accepts(const CUDA_RESOURCE_DESC& resource, const ResourceView& view) {
  if (through_runtime) return runtime_accepts(resource, view);
  const CUDA_TEXTURE_DESC sampler{.flags = CU_TRSF_NORMALIZED_COORDINATES};
  const auto same = std::bit_cast<CUDA_RESOURCE_VIEW_DESC>(view);
  CUtexObject texture = 0;
  const CUresult result = cuTexObjectCreate(&texture, &resource, &sampler, &same);
  if (result == CUDA_ERROR_INVALID_VALUE) return false;
  check(result);
  check(cuTexObjectDestroy(texture));
  return true;
}

ResourceView plausible_view(const ArrayShape& shape, unsigned format) {
  const unsigned scale = format >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1 ? 4 : 1;
  const unsigned layers = std::max(shape.layers, 1U);
  const unsigned levels = std::max(shape.levels, 1U);
  ResourceView view{ViewFormat{format}, shape.width * scale, shape.height * scale, depth_of(shape)};
  view.first_mipmap_level = below(levels);
  view.last_mipmap_level = view.first_mipmap_level + below(levels - view.first_mipmap_level);
  const unsigned first = below(layers);
  view.first_layer = first * (shape.cubemap ? 6 : 1);
  view.last_layer = view.first_layer + below(layers - first);
  return view;
}

void spoil(ResourceView& view) {
  const auto resize = [](std::size_t& size) {
    size = one_of<std::size_t>({0, 1, size + 1, std::max<std::size_t>(size, 1) - 1, size / 2,
                                size / 4, size * 4, size + (1UL << 32)});
  };
  const auto move = [](std::uint32_t& index) {
    index = one_of({0U, index + 1, index + 6, below(12), below(60), ~0U});
  };
  switch (below(10)) {
    case 0:
      return resize(view.width);
    case 1:
      return resize(view.height);
    case 2:
      return resize(view.depth);
    case 3:
      return move(view.first_mipmap_level);
    case 4:
      return move(view.last_mipmap_level);
    case 5:
      return move(view.first_layer);
    case 6:
      return move(view.last_layer);
    case 7:
      return ++view.first_layer, void(++view.last_layer);
    case 8:
      return void(view.format = ViewFormat{one_of({0U, below(35), 35 + below(200)})});
    default:
      view.reserved[below(16)] = 1 + below(99);
  }
}

struct Tally {
  std::map<std::string_view, int> rules;
  int pairs = 0, stricter = 0, wrong = 0;

  void add(const ResourceView& view, bool accepted,
           const std::optional<gpuwhy::ViewProblem>& problem) {
    const auto word = std::max_element(view.reserved.begin(), view.reserved.end());
    std::printf("%c %u %zu %zu %zu %u %u %u %u %td\n", accepted ? '+' : '-',
                static_cast<unsigned>(view.format), view.width, view.height, view.depth,
                view.first_mipmap_level, view.last_mipmap_level, view.first_layer, view.last_layer,
                *word != 0 ? word - view.reserved.begin() + 1 : 0);
    ++pairs;
    ++rules[problem ? problem->rule : "valid"];
    stricter += problem && accepted;
    if (accepted == (!problem || problem->driver_accepts)) return;
    if (++wrong < 20) std::cerr << "pair " << pairs << " was misjudged: " << view << '\n';
  }
};

void try_array(Tally& tally) {
  const ArrayShape shape = random_shape();
  const auto created = create_array(shape);
  if (!created) return;
  const CUDA_RESOURCE_DESC& resource = *created;
  std::printf("array %u %u %zu %zu %zu %u %u %d\n", static_cast<unsigned>(shape.format),
              shape.channels, shape.width, shape.height, shape.depth, shape.layers, shape.levels,
              shape.cubemap);
  // Most pairs start from a format that passes, so that the later rules are reached.
  std::vector<unsigned> passing;
  for (unsigned format = 0; format < 35; ++format) {
    if (driver_accepts(resource, plausible_view(shape, format))) passing.push_back(format);
  }
  for (int i = 0; i < views_per_array; ++i) {
    const bool any = passing.empty() || below(5) == 0;
    ResourceView view = plausible_view(shape, any ? below(35) : passing[below(passing.size())]);
    for (unsigned faults = one_of({0, 1, 1, 2}); faults > 0; --faults) spoil(view);
    const bool accepted = driver_accepts(resource, view);
    if (through_runtime) view.reserved = {};  // It does not pass them on to the driver.
    tally.add(view, accepted, gpuwhy::validate_view(shape, view));
  }
  check(shape.levels > 0 ? cuMipmappedArrayDestroy(resource.res.mipmap.hMipmappedArray)
                         : cuArrayDestroy(resource.res.array.hArray));
}

void try_linear_memory(Tally& tally) {
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, 512 * 16));
  CUDA_RESOURCE_DESC linear{.resType = CU_RESOURCE_TYPE_LINEAR};
  linear.res.linear = {memory, CU_AD_FORMAT_UNSIGNED_INT32, 2, 512};
  CUDA_RESOURCE_DESC pitched{.resType = CU_RESOURCE_TYPE_PITCH2D};
  pitched.res.pitch2D = {memory, CU_AD_FORMAT_UNSIGNED_INT32, 2, 64, 16, 512};
  std::puts("linear");
  for (int i = 0; i < 2 * views_per_array; ++i) {
    ResourceView view = plausible_view({.width = 64, .height = i % 2 * 16UL}, below(35));
    if (below(2) != 0) spoil(view);
    tally.add(view, driver_accepts(i % 2 != 0 ? pitched : linear, view),
              gpuwhy::validate_view(gpuwhy::LinearMemory{}, view));
  }
}

int main(int count, char** words) {
  if (count != 4) return std::fputs("usage: view_verdicts driver|runtime SEED ARRAYS\n", stderr), 2;
  through_runtime = words[1] == std::string_view{"runtime"};
  dice.seed(std::atoi(words[2]));
  check(cudaFree(nullptr));
  cudaDeviceProp device{};
  int version = 0;
  check(cudaGetDeviceProperties(&device, 0));
  check(cuDriverGetVersion(&version));
  std::printf(
      "# %s, driver for CUDA %d.%d: view_verdicts %s %s %s\n"
      "# array FORMAT CHANNELS WIDTH HEIGHT DEPTH LAYERS LEVELS CUBEMAP, or linear\n"
      "# + (accepted) or -, the view's eight fields, the reserved word set (from 1, or 0)\n",
      device.name, version / 1000, version % 1000 / 10, words[1], words[2], words[3]);
  Tally tally;
  for (int i = 0; i < std::atoi(words[3]); ++i) try_array(tally);
  if (!through_runtime) try_linear_memory(tally);
  std::cerr << tally.pairs << " pairs, " << tally.wrong << " misjudged, " << tally.stricter
            << " accepted by the driver alone;";
  for (const auto& [rule, pairs] : tally.rules) std::cerr << ' ' << rule << '=' << pairs;
  return tally.wrong != 0;
}
