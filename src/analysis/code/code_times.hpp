#pragma once

#include "analysis/code/work_sites.hpp"

namespace gpuwhy {

/// The time of a job's steps by line and by module, so that two reports can be subtracted.
class CodeTimes {
 public:
  /// Adds one GPU's. Ids are those of `file`.
  void add(const Profile& steps, const std::map<OpSymbol, WorkSites::Work>& work,
           const Catalog& file);

  void fill(Report& report) const;

 private:
  struct Time {
    std::string source;
    double ns = 0;
    double variance = 0;
  };
  /// By part and place. The empty place has the time whose place is unknown.
  using Table = std::map<std::pair<std::string_view, std::string>, Time>;

  struct Labels {
    Place line;
    std::string module;
  };

  void add_cost(std::string_view part, double ns, const Blame& blame, const Catalog& file);
  std::vector<CodeTime> rows_of(const Table& table) const;

  Table lines_;
  Table modules_;
  double ns_ = 0;
  std::unordered_map<StackId, Labels> labels_;  ///< Of the file that is being added.
};

}  // namespace gpuwhy
