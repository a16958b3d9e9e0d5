#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recording/open.hpp"

namespace gpuwhy {

/// The files of one job. Each counts once, and one that cannot be read does not cost the others.
class JobFiles {
 public:
  explicit JobFiles(const std::vector<std::string>& paths);

  /// Files that hold the same, as a profile and the JSON made of it do, are one part.
  std::size_t parts() const { return parts_.size(); }
  const std::string& path(std::size_t part) const { return parts_[part].form().path; }
  const std::string& name(std::size_t part) const { return parts_[part].form().name; }

  /// Empty if the part is passed over. Different parts may be opened at the same time.
  Opened open(std::size_t part, const ReadProgress& progress = {},
              RowCheck check = RowCheck::at_opening);

  /// On the files passed over, once all parts were opened. A note that limits a comparison is on
  /// a part of the job that is lost. Throws InputError if no part could be read.
  std::vector<Note> notes() const;

 private:
  struct Form {
    std::string path;
    std::string name;
    std::optional<std::string> error;
  };
  struct Part {
    std::vector<Form> forms;  ///< The one that holds the most comes first.
    std::optional<std::size_t> read;

    const Form& form() const { return forms[read.value_or(0)]; }
  };

  std::vector<Part> parts_;
};

}  // namespace gpuwhy
