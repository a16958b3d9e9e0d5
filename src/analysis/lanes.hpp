#pragma once

#include <map>
#include <utility>

#include "model/events.hpp"

namespace gpuwhy {

/// One process's operations on one GPU.
using Lane = std::pair<ProcessId, GpuId>;

inline Lane lane_of(const GpuOp& op) { return {op.process, op.gpu}; }

/// A map that is quick when the same key is asked for again, as it is for most operations.
template <class Key, class Value>
class StickyMap {
 public:
  StickyMap() = default;
  StickyMap(const StickyMap&) = delete;
  StickyMap& operator=(const StickyMap&) = delete;

  Value& operator[](const Key& key) {
    if (recent_ == nullptr || recent_->first != key) recent_ = &*values_.try_emplace(key).first;
    return recent_->second;
  }

  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::map<Key, Value> values_;
  std::pair<const Key, Value>* recent_ = nullptr;
};

}  // namespace gpuwhy
