// render_dds IN.dds OUT.png [LEVEL [IMAGE]]
// Decodes one image of a DDS file with the GPU's texture units. IMAGE counts layers, cube faces or
// slices. Colours stay as the file encodes them, and HDR values are cut off at 0 and 1.
//
//   nvcc -std=c++20 -arch=native -Iinclude examples/render_dds.cu -Lbuild/lib -lgpuwhy -lpng

#include <cuda_runtime.h>
#include <png.h>

#include <algorithm>
#include <charconv>
#include <gpuwhy/gpuwhy.hpp>
#include <iostream>
#include <string>
#include <vector>

using gpuwhy::ViewFormat;

__global__ void render(cudaTextureObject_t texture, ViewFormat format, unsigned width,
                       uchar4* pixels) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y;
  if (x >= width) return;
  float4 color = tex2D<float4>(texture, x + 0.5F, y + 0.5F);
  if (format == ViewFormat::bc4_signed || format == ViewFormat::bc5_signed) {
    color = {color.x / 2 + 0.5F, color.y / 2 + 0.5F, 0.5F};
  }
  if (format == ViewFormat::bc4 || format == ViewFormat::bc4_signed) color.y = color.z = color.x;
  if (format >= ViewFormat::bc4 && format <= ViewFormat::bc6h_signed) color.w = 1;
  const auto byte = [](float value) -> unsigned char { return __saturatef(value) * 255 + 0.5F; };
  pixels[y * width + x] = {byte(color.x), byte(color.y), byte(color.z), byte(color.w)};
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw gpuwhy::DriverError{cudaGetErrorString(status)};
}

unsigned parse_index(const std::string& word) {
  unsigned index = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), index);
  if (error != std::errc{} || *end != '\0') throw gpuwhy::InputError{word + " is not an index"};
  return index;
}

/// The blocks of one slice of a volume, or else of one layer or face.
std::string_view image_blocks(const gpuwhy::DdsImage& dds, unsigned level, unsigned image) {
  const unsigned faces = dds.shape().cubemap ? 6 : 1;
  if (dds.shape().depth == 0) return dds.blocks(level, image / faces, image % faces);
  const std::string_view volume = dds.blocks(level);
  const std::size_t slices = std::max<std::size_t>(dds.shape().depth >> level, 1);
  if (image >= slices) throw gpuwhy::InputError{"the last slice is " + std::to_string(slices - 1)};
  return volume.substr(volume.size() / slices * image, volume.size() / slices);
}

void render_file(const char* source, const char* target, unsigned level, unsigned image) {
  const auto dds = gpuwhy::DdsImage::read(source);
  const std::string_view blocks = image_blocks(dds, level, image);
  const unsigned width = std::max<unsigned>(dds.shape().width >> level, 1);
  const unsigned height = std::max<unsigned>(dds.shape().height >> level, 1);

  // dds.upload() would load every level and layer. One image is an array with a block an element.
  const unsigned columns = (width + 3) / 4, rows = (height + 3) / 4;
  const unsigned words = blocks.size() / (columns * rows) / 4;
  gpuwhy::Array array{{gpuwhy::ArrayFormat::uint32, words, columns, rows}};
  array.upload(blocks.data(), blocks.size());
  const gpuwhy::Texture texture{
      array, array.view({.format = dds.format()}), {.normalized_coordinates = false}};

  std::vector<uchar4> pixels(width * height);
  uchar4* device = nullptr;
  check(cudaMalloc(&device, pixels.size() * sizeof(uchar4)));
  render<<<dim3{(width + 127) / 128, height}, 128>>>(texture.handle(), dds.format(), width, device);
  check(cudaGetLastError());
  check(cudaMemcpy(pixels.data(), device, pixels.size() * sizeof(uchar4), cudaMemcpyDeviceToHost));
  check(cudaFree(device));

  png_image png{
      .version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
  if (png_image_write_to_file(&png, target, 0, pixels.data(), 0, nullptr) == 0) {
    throw gpuwhy::InputError{std::string{target} + ": " + png.message};
  }
  std::cout << target << ": " << width << 'x' << height << " from " << dds.format() << '\n';
}

int main(int count, char** words) try {
  if (count < 3 || count > 5) throw gpuwhy::InputError{"expected IN.dds OUT.png [LEVEL [IMAGE]]"};
  render_file(words[1], words[2], count > 3 ? parse_index(words[3]) : 0,
              count > 4 ? parse_index(words[4]) : 0);
} catch (const gpuwhy::Error& error) {
  std::cerr << "render_dds: " << error.what() << '\n';
  return 2;
}
