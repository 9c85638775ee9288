#pragma once

#include <string>
#include <vector>

#include "commands.hpp"

namespace cli {

/// The files that `evaluate` and `tune` may be asked for, beside what they print.
struct Files {
  std::string report;
  std::string predictions;
  std::string predict;
  std::string output;

  std::vector<Option> options() {
    return {
        {"--report", "Write an HTML report to this file", &report},
        {"--predictions", "Write the held-out predictions to this CSV file", &predictions},
        {"--predict", "Refit the best model on all rows, and predict this table's", &predict},
        {"--output", "Write those predictions to this CSV file, and do not print them", &output}};
  }

  /// Refuses what can be seen to fail, before any time is spent on fitting.
  void check(const Arguments& arguments) const;
};

}  // namespace cli
