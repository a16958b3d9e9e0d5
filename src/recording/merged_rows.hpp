#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "model/event_source.hpp"
#include "recording/index.hpp"

namespace gpuwhy::recording {

/// Merges sorted chunks that may overlap, and decodes each only when its first row is due.
/// Rows with one start keep the order of the file.
template <class Row>
class MergedRows final : public RowStream<Row> {
 public:
  using Decode = std::function<void(std::uint64_t offset, std::vector<Row>& rows)>;

  MergedRows(std::vector<ChunkLocation> chunks, Decode decode)
      : chunks_{std::move(chunks)}, decode_{std::move(decode)} {}

  std::span<const Row> next() override {
    batch_.clear();
    while (batch_.size() < batch_rows) {
      const std::span<const Row> run = next_run();
      if (run.empty()) break;
      if (batch_.empty() && run.size() >= least_uncopied_rows) return run;
      batch_.insert(batch_.end(), run.begin(), run.end());
    }
    return batch_;
  }

 private:
  static constexpr std::size_t batch_rows = 1024;
  static constexpr std::size_t least_uncopied_rows = 64;
  static constexpr std::size_t held_rows_budget = (16 << 20) / sizeof(Row);
  static constexpr std::size_t least_held_rows = 16;

  /// A chunk that has been started on. It may hold only some of its rows, and then is decoded
  /// again for the others: one long range makes a chunk start long before the rest is due.
  struct Open {
    std::vector<Row> rows;
    std::size_t position = 0;
    std::size_t decoded_until = 0;       ///< The chunk's row after the last one in `rows`.
    std::optional<Nanos> start_of_rest;  ///< That row's start, if there is one.
  };

  struct Waiting {
    ChunkLocation key;  ///< With the start of the chunk's next row.
    std::unique_ptr<Open> open;
  };

  static bool later(const Waiting& a, const Waiting& b) { return a.key > b.key; }

  /// The key of the first row in any chunk but the current one.
  ChunkLocation horizon() const {
    ChunkLocation key{std::numeric_limits<Nanos>::max(), 0};
    if (started_ < chunks_.size()) key = chunks_[started_];
    return heap_.empty() ? key : std::min(key, heap_.front().key);
  }

  /// How many of `rows`, of the current chunk, come before the rows of all other chunks.
  std::size_t count_due(std::span<const Row> rows) const {
    const ChunkLocation limit = horizon();
    const Nanos last = limit.least_start - (current_.key.offset < limit.offset ? 0 : 1);
    if (rows.empty() || rows.back().start <= last) return rows.size();
    std::size_t count = 0;
    while (rows[count].start <= last) ++count;
    return count;
  }

  /// Makes the chunk with the earliest next row current. False at the end.
  bool choose_chunk() {
    if (current_.open) {
      Open& open = *current_.open;
      const bool holds_rows = open.position < open.rows.size();
      if (holds_rows || open.start_of_rest) {
        current_.key.least_start =
            holds_rows ? open.rows[open.position].start : *open.start_of_rest;
        heap_.push_back(std::move(current_));
        std::push_heap(heap_.begin(), heap_.end(), later);
      } else if (open.rows.capacity() > spare_.capacity()) {
        spare_ = std::move(open.rows);
      }
      current_ = {};
    }
    if (started_ < chunks_.size() && (heap_.empty() || chunks_[started_] < heap_.front().key)) {
      current_ = {chunks_[started_++], std::make_unique<Open>()};
    } else if (!heap_.empty()) {
      std::pop_heap(heap_.begin(), heap_.end(), later);
      current_ = std::move(heap_.back());
      heap_.pop_back();
    }
    return current_.open != nullptr;
  }

  void refill(Open& open) {
    decode_(current_.key.offset, spare_);
    const std::size_t first = std::min(open.decoded_until, spare_.size());
    const auto rest = std::span<const Row>{spare_}.subspan(first);
    const std::size_t share = std::max(least_held_rows, held_rows_budget / (heap_.size() + 1));
    const std::size_t count = std::min(rest.size(), std::max(share, count_due(rest)));
    open.position = 0;
    open.decoded_until = first + count;
    open.start_of_rest = count < rest.size() ? std::optional{rest[count].start} : std::nullopt;
    if (count == spare_.size() && spare_.capacity() <= std::max(share, 2 * count)) {
      open.rows = std::exchange(spare_, {});
    } else {
      open.rows = std::vector<Row>(rest.begin(), rest.begin() + count);
    }
  }

  /// The next rows that lie side by side in one chunk.
  std::span<const Row> next_run() {
    while (choose_chunk()) {
      Open& open = *current_.open;
      if (open.position == open.rows.size()) refill(open);
      const auto rest = std::span<const Row>{open.rows}.subspan(open.position);
      if (const std::size_t count = count_due(rest)) {
        open.position += count;
        return rest.first(count);
      }
    }
    return {};
  }

  std::vector<ChunkLocation> chunks_;
  std::size_t started_ = 0;
  Decode decode_;
  std::vector<Waiting> heap_;
  Waiting current_;
  std::vector<Row> spare_;
  std::vector<Row> batch_;
};

}  // namespace gpuwhy::recording
