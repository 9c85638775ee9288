#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "foldwise/core/scheduler.hpp"

namespace foldwise {

/// How far a run has come, in splits.
struct Progress {
  Index done = 0;
  Index total = 0;
};

/// The optional last argument of cross_validate and its kin.
struct Options {
  int threads = 0;               ///< 0 is one per core. Every count gives the same bits.
  bool training_scores = false;  ///< Also predict each split's training rows.
  bool keep_models = false;      ///< Keep the model fitted on each split.
  /// Called as splits finish: from any thread of the run, but never from two at once.
  std::function<void(Progress)> progress = nullptr;
  std::stop_token stop = {};  ///< A stop request ends the run with Cancelled.
  /// Tbb{} or Mpi{}, in place of threads of foldwise's own. Every one gives the same bits.
  std::function<std::shared_ptr<detail::Scheduler>(int threads, bool nested)> executor = nullptr;
};

}  // namespace foldwise
