#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "gpuwhy/resource_view.hpp"

// What the handles of the driver and runtime APIs point to.
struct CUarray_st;
struct CUctx_st;
struct CUmipmappedArray_st;
struct CUstream_st;
struct cudaArray;
struct cudaMipmappedArray;

namespace gpuwhy {

struct UploadOptions {
  std::uint32_t level = 0;
  std::optional<std::uint32_t> layer{};  ///< By default all. A whole cubemap is one layer.
  CUstream_st* stream = nullptr;         ///< The copy is queued there. Null: it is done on return.
};

/// A CUDA array that someone else owns, and that must outlive this.
class ArrayRef {
 public:
  /// Each asks the driver for the shape. The array must belong to the current context.
  ArrayRef(CUarray_st* array);
  ArrayRef(CUmipmappedArray_st* array);
  ArrayRef(cudaArray* array);
  ArrayRef(cudaMipmappedArray* array);

  const ArrayShape& shape() const { return shape_; }
  ResourceView view(const ViewSelection& selection = {}) const {
    return derive_view(shape_, selection);
  }

  /// Fills a level, or one layer of it, from host or device memory with no gaps between rows.
  /// Throws InputError unless `bytes` is exactly the size of that part.
  void upload(const void* data, std::size_t bytes, const UploadOptions& options = {}) const;

  /// The CUarray of a level; a plain array has only level 0. It may be cast to cudaArray_t.
  CUarray_st* handle(std::uint32_t level = 0) const;

  /// Null for a plain array. It may be cast to cudaMipmappedArray_t.
  CUmipmappedArray_st* mipmapped_handle() const { return mipmapped_; }

 private:
  friend class Array;
  friend class Texture;
  ArrayRef() = default;
  CUctx_st* context() const;

  CUctx_st* context_ = nullptr;
  CUarray_st* plain_ = nullptr;
  CUmipmappedArray_st* mipmapped_ = nullptr;
  ArrayShape shape_{};
};

/// Owns a CUDA array. Its calls are those of ArrayRef.
class Array {
 public:
  /// Allocates in the current context, with undefined content. Throws InputError for a shape that
  /// no array can have, and DriverError for one that this GPU cannot hold.
  explicit Array(const ArrayShape& shape);
  Array(Array&& other) noexcept;
  Array& operator=(Array&& other) noexcept;
  ~Array();

  operator ArrayRef() const& { return ref_; }
  operator ArrayRef() const&& = delete;  // The reference would dangle.

  const ArrayShape& shape() const { return ref_.shape(); }
  ResourceView view(const ViewSelection& selection = {}) const { return ref_.view(selection); }
  void upload(const void* data, std::size_t bytes, const UploadOptions& options = {}) {
    ref_.upload(data, bytes, options);
  }
  CUarray_st* handle(std::uint32_t level = 0) const { return ref_.handle(level); }
  CUmipmappedArray_st* mipmapped_handle() const { return ref_.mipmapped_handle(); }

 private:
  ArrayRef ref_;
};

}  // namespace gpuwhy
