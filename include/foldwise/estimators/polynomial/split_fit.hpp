#pragma once

#include <memory>
#include <utility>

#include "foldwise/estimators/polynomial/gram_system.hpp"

namespace foldwise::detail {

/// The solutions of one split, in the basis of an Expansion.
template <class Dense = Matrix>
struct SplitFit {
  /// A slot whose solution still lacks digits, and the factor that gave it.
  struct Rough {
    Index slot = 0;
    std::shared_ptr<const GramFactor<Dense>> factor = {};
  };

  Dense coefficients = {};  ///< A column per slot, or none if the split is unsolved.
  List<Index> ranks = {};
  Fills fills = {};
  Vector probe = {};  ///< See GramSystem.
  List<Rough> rough = {};

  bool solved() const { return coefficients.size() > 0; }
  bool in_doubt() const { return probe.size() > 0 || !rough.empty(); }

  /// Solves every setting, or none.
  template <class System>
  static SplitFit of(System& system, const List<PolynomialSetting>& settings, Index terms) {
    SplitFit fit{Dense::Zero(terms, settings.size()), List<Index>(settings.size()), system.fills()};
    for (Index slot = 0; slot < settings.size(); ++slot) {
      auto solution = system.solve(settings[slot], false);
      if (!solution) return {};
      fit.coefficients.col(slot).head(settings[slot].terms) = solution->coefficients;
      fit.ranks[slot] = solution->rank;
      if (solution->rough) fit.rough.push_back({slot, std::move(solution->rough)});
    }
    if constexpr (std::same_as<System, GramSystem<Dense>>) fit.probe = system.probe();
    return fit;
  }
};

}  // namespace foldwise::detail
