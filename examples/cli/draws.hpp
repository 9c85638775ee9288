#pragma once

#include <string>

#include "foldwise/resample/bootstrap.hpp"
#include "problem.hpp"

// For the commands whose --resample is the bootstrap or the jackknife.
namespace cli {

/// --resample, where its usual default stands for `usual`.
inline Spec resampling_spec(const Arguments& arguments, const std::string& usual) {
  return Spec(arguments.resample == Arguments{}.resample ? usual : arguments.resample);
}

inline Bootstrap read_draws(Spec spec, Bootstrap how, const Arguments& arguments) {
  spec.read("draws", how.draws);
  how.seed = arguments.seed;
  return how;
}

}  // namespace cli
