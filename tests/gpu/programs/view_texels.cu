// view_texels CHECK       runs one check, and prints how many values it compared
// view_texels dds FILE... writes each file's texels, as floats, to FILE.view and FILE.native

#include <cuda_fp16.h>

#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <gpuwhy/dds.hpp>
#include <gpuwhy/error.hpp>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <thread>

#include "texel_reader.hpp"

using namespace gpuwhy;

int compared = 0, failures = 0;

template <class... Details>
void expect(bool holds, const Details&... details) {
  ++compared;
  if (!holds && ++failures < 20) ((std::cerr << details << ' '), ...) << '\n';
}

std::vector<Texel> level_texels(const Texture& texture, const ArrayShape& shape, unsigned level = 0,
                                int layer = 0, unsigned first_level = 0) {
  return fetch(texture, shape,
               centres(shape, shape.width, shape.height, level, layer, first_level));
}

template <class Stored>
std::uint32_t widened(const unsigned char* bytes) {
  Stored value;
  std::memcpy(&value, bytes, sizeof value);
  if constexpr (std::is_same_v<Stored, __half>) {
    return std::bit_cast<std::uint32_t>(__half2float(value));
  } else {
    return static_cast<std::uint32_t>(value);
  }
}

/// Each plain format over each array of its size, and `none` over every array.
void plain_formats() {
  struct Type {
    ArrayFormat format;
    unsigned bytes;
    std::uint32_t (*read)(const unsigned char*);
  };
  const Type types[]{{ArrayFormat::uint8, 1, widened<std::uint8_t>},
                     {ArrayFormat::sint8, 1, widened<std::int8_t>},
                     {ArrayFormat::uint16, 2, widened<std::uint16_t>},
                     {ArrayFormat::sint16, 2, widened<std::int16_t>},
                     {ArrayFormat::uint32, 4, widened<std::uint32_t>},
                     {ArrayFormat::sint32, 4, widened<std::int32_t>},
                     {ArrayFormat::float16, 2, widened<__half>},
                     {ArrayFormat::float32, 4, widened<std::uint32_t>}};
  std::mt19937 dice;
  for (unsigned stored = 0; stored < 24; ++stored) {
    const unsigned size = types[stored / 3].bytes << stored % 3;
    Array array{{types[stored / 3].format, 1U << stored % 3, 67, 41}};
    std::vector<unsigned char> bytes(67 * 41 * size);
    for (unsigned char& byte : bytes) byte = dice();
    array.upload(bytes.data(), bytes.size());
    for (unsigned format = 0; format <= 24; ++format) {
      const unsigned read = format == 0 ? stored : format - 1;
      const Type& type = types[read / 3];
      if (type.bytes << read % 3 != size) continue;
      const ResourceView view{.format = ViewFormat{format}, .width = 67, .height = 41};
      const auto texels =
          level_texels(Texture{array, view, {.read_as_integer = true}}, array.shape());
      for (std::size_t i = 0; i < texels.size(); ++i) {
        for (unsigned channel = 0; channel < 1U << read % 3; ++channel) {
          const std::uint32_t wanted = type.read(&bytes[i * size + channel * type.bytes]);
          const auto got = std::bit_cast<std::uint32_t>(texels[i][channel]);
          // Widening a half leaves a NaN's payload open.
          const bool half_nan =
              type.format == ArrayFormat::float16 && std::isnan(std::bit_cast<float>(wanted));
          expect(half_nan ? std::isnan(texels[i][channel]) : got == wanted, view, array.shape(),
                 got, wanted);
        }
      }
    }
  }
}

/// Values that differ for every texel of an array.
std::vector<float> numbered(const ArrayShape& shape, unsigned level, unsigned layer) {
  std::vector<float> values(centres(shape, 1, 1, level, 0).size());
  std::iota(values.begin(), values.end(), (level * 10 + layer) * 10000.0F);
  return values;
}

void expect_numbered(const std::vector<Texel>& texels, const ArrayShape& shape, unsigned level,
                     unsigned layer) {
  const std::vector<float> wanted = numbered(shape, level, layer);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    expect(texels[i][0] == wanted[i], shape, texels[i][0], wanted[i]);
  }
}

void every_range_of(const ArrayRef& array) {
  const ArrayShape& shape = array.shape();
  const unsigned levels = std::max(shape.levels, 1U), layers = std::max(shape.layers, 1U);
  for (unsigned level = 0; level < levels; ++level) {
    for (unsigned layer = 0; layer < layers; ++layer) {
      const std::vector<float> values = numbered(shape, level, layer);
      array.upload(values.data(), values.size() * sizeof(float), {.level = level, .layer = layer});
    }
  }
  expect_numbered(level_texels(Texture{array}, shape, levels - 1, layers - 1), shape, levels - 1,
                  layers - 1);
  for (unsigned top = 0; top < levels; ++top) {
    for (unsigned bottom = top; bottom < levels; ++bottom) {
      for (unsigned first = 0; first < layers; ++first) {
        for (unsigned count = 1; first + count <= layers; ++count) {
          const Texture texture{array, array.view({{}, top, bottom - top + 1, first, count})};
          expect_numbered(level_texels(texture, shape, top, 0, top), shape, top, first);
          // Beyond its last level and layer, a view repeats them.
          auto beyond = centres(shape, shape.width, shape.height, bottom, count, top);
          for (Point& point : beyond) ++point.level;
          expect_numbered(fetch(texture, shape, beyond), shape, bottom, first + count - 1);
        }
      }
    }
  }
}

void ranges() {
  for (ArrayShape shape : {ArrayShape{.width = 21},
                           {.width = 21, .layers = 3},
                           {.width = 21, .height = 10},
                           {.width = 21, .height = 10, .depth = 9},
                           {.width = 21, .height = 10, .layers = 4},
                           {.width = 12, .height = 12, .cubemap = true},
                           {.width = 12, .height = 12, .layers = 3, .cubemap = true}}) {
    shape.format = ArrayFormat::float32;
    for (const unsigned levels : {0, 4}) {
      shape.levels = levels;
      const Array array{shape};
      every_range_of(array);
      const ArrayRef read = levels ? ArrayRef{array.mipmapped_handle()} : ArrayRef{array.handle()};
      expect(read.shape() == shape, read.shape(), shape);
    }
  }
}

void runtime_arrays() {
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  cudaArray_t plain = nullptr;
  cudaMipmappedArray_t cubes = nullptr;
  check(cudaMallocArray(&plain, &floats, 30, 7, cudaArraySurfaceLoadStore));
  check(cudaMallocMipmappedArray(&cubes, &floats, {16, 16, 12}, 3,
                                 cudaArrayCubemap | cudaArrayLayered));
  expect(ArrayRef{cubes}.shape() == ArrayShape{ArrayFormat::float32, 1, 16, 16, 0, 2, 3, true},
         ArrayRef{cubes}.shape());
  every_range_of(plain);
  every_range_of(cubes);
  check(cudaFreeArray(plain));
  check(cudaFreeMipmappedArray(cubes));
}

void streams() {
  // Freed after main, and from a thread that has no context.
  static Array array{{ArrayFormat::float32, 1, 4, 1}};
  static const Texture texture{array};
  std::thread{[moved = Texture{array}] {}}.join();

  cudaStream_t stream = nullptr;
  float *host = pinned<float>(4), *device = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&device, 16));
  const auto fill_late = [](void* values) {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    std::fill_n(static_cast<float*>(values), 4, 7.0F);
  };
  std::fill_n(host, 4, 3.0F);
  check(cudaMemcpy(device, host, 16, cudaMemcpyDefault));
  fetch(texture, array.shape(), {{}});  // The first allocates, which would wait for the stream.
  check(cudaLaunchHostFunc(stream, fill_late, host));
  array.upload(host, 16, {.stream = stream});
  expect(fetch(texture, array.shape(), {{}}, stream)[0][0] == 7, "the upload ran out of turn");
  array.upload(device, 16);
  expect(fetch(texture, array.shape(), {{}}, stream)[0][0] == 3, "the upload was not finished");
}

void samplers() {
  Array ramp{{ArrayFormat::uint8, 1, 4, 1}};
  Array chain{{.format = ArrayFormat::uint8, .width = 4, .height = 1, .levels = 3}};
  const unsigned char values[]{0, 40, 80, 120};
  ramp.upload(values, 4);
  for (const unsigned level : {0, 1, 2}) {
    const std::vector<unsigned char> flat(4 >> level, 100 * level);
    chain.upload(flat.data(), flat.size(), {.level = level});
  }
  const auto reads = [](const Array& array, SamplerOptions sampler, float x, float level,
                        float wanted) {
    const Texture texture{array, array.view(), sampler};
    const float got = 255 * fetch(texture, array.shape(), {{x, 0.5F, 0, 0, level}})[0][0];
    expect(std::abs(got - wanted) < 0.5F, "at", x, level, "read", got, "for", wanted);
  };
  reads(ramp, {}, 1.375F, 0, 120);
  reads(ramp, {.address = {AddressMode::wrap}}, 1.375F, 0, 40);
  reads(ramp, {.address = {AddressMode::mirror}}, 1.375F, 0, 80);
  reads(ramp, {.address = {AddressMode::border}, .border_color = {1}}, 1.375F, 0, 255);
  reads(ramp, {.filter = FilterMode::linear}, 0.5F, 0, 60);
  reads(ramp, {.normalized_coordinates = false}, 2.5F, 0, 80);
  reads(ramp, {.srgb = true}, 0.9F, 0, 47.9F);
  reads(chain, {.mipmap_filter = FilterMode::linear}, 0.5F, 1.5F, 150);
  reads(chain, {.min_level = 1}, 0.5F, 0, 100);
  reads(chain, {.max_level = 1}, 0.5F, 2, 100);
  reads(chain, {.level_bias = 1}, 0.5F, 0, 100);
}

void write_texels(const std::string& path, const Texture& texture, const ArrayShape& image,
                  std::size_t width, std::size_t height, unsigned levels) {
  std::ofstream file{path, std::ios::binary};
  for (unsigned level = 0; level < std::max(levels, 1U); ++level) {
    for (unsigned layer = 0; layer < std::max(image.layers, 1U); ++layer) {
      const auto texels = fetch(texture, image, centres(image, width, height, level, layer));
      file.write(reinterpret_cast<const char*>(texels.data()), texels.size() * sizeof(Texel));
    }
  }
}

void sample_dds(const std::string& path) try {
  const DdsImage dds = DdsImage::read(path);
  const ArrayShape& image = dds.shape();
  const Array native = dds.upload_native();
  write_texels(path + ".native", Texture{native}, image, image.width, image.height, image.levels);

  const auto [array, view] = dds.upload();
  const Texture whole{array, view, {.srgb = dds.srgb()}};
  write_texels(path + ".view", whole, image, view.width, view.height, array.shape().levels);

  const unsigned level = (view.last_mipmap_level + 1) / 2, layer = image.layers / 2;
  const Texture part{array, array.view({dds.format(), level, {}, layer}), {.srgb = dds.srgb()}};
  expect(fetch(part, image, centres(image, view.width, view.height, level, 0, level)) ==
             fetch(whole, image, centres(image, view.width, view.height, level, layer)),
         path, "differs in a narrowed view");
} catch (const Error& error) {
  expect(false, path, error.what());
}

int main(int count, char** words) try {
  const std::map<std::string, void (*)()> checks{{"plain_formats", plain_formats},
                                                 {"ranges", ranges},
                                                 {"runtime_arrays", runtime_arrays},
                                                 {"streams", streams},
                                                 {"samplers", samplers}};
  if (count == 2) checks.at(words[1])();
  for (int i = 2; i < count; ++i) sample_dds(words[i]);
  std::cout << compared << '\n';
  return failures != 0 || compared == 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
