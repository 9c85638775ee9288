#pragma once

#include <algorithm>
#include <concepts>
#include <string>

#include "foldwise/core/schema.hpp"

namespace foldwise {

/// Every product of columns, up to the degree.
struct AllMonomials {
  static constexpr bool interactions = true;
};

/// Powers of single columns only.
struct PowersOnly {
  static constexpr bool interactions = false;
};

template <class Terms>
concept TermPolicy = std::convertible_to<decltype(Terms::interactions), bool>;

namespace detail {

/// How many terms there are, the constant included. A double, since it may be astronomical.
inline double count_terms(Index columns, Index degree, bool interactions) {
  if (!interactions) return 1 + real(columns) * real(degree);
  double count = 1;
  for (Index i = 1; i <= std::min(columns, degree) && count < 1e30; ++i) {
    count = count * (real(std::max(columns, degree)) + real(i)) / real(i);
  }
  return count;
}

/// The terms of a polynomial by rising degree, so that a lower degree is a leading block.
/// Term 0 is the constant, and every other is an earlier term times a column.
class Monomials {
 public:
  struct Entry {
    Index term;
    double value;
  };
  /// For each term of one basis, its coefficients on the terms of another.
  using Change = List<List<Entry>>;

  Monomials(Index columns, Index degree, bool interactions)
      : terms_{{}}, ends_{1}, interactions_(interactions) {
    for (Index power = 1, first = 0; power <= degree; ++power) {
      for (; first < ends_.back(); ++first) {
        const Index from = terms_[first].column;
        terms_[first].first_child = terms_.size();
        const Index to = interactions || first == 0 ? columns : from + 1;
        for (Index column = from; column < to; ++column) terms_.push_back({first, column});
      }
      ends_.push_back(terms_.size());
    }
  }

  Index count(Index degree) const { return ends_[degree]; }
  Index parent(Index term) const { return terms_[term].parent; }
  Index column(Index term) const { return terms_[term].column; }
  bool interactions() const { return interactions_; }

  /// The term times column j, and the product of two terms. The result must be a term.
  Index times(Index term, Index j) const {
    if (j >= column(term)) return terms_[term].first_child + j - column(term);
    return times(times(parent(term), j), column(term));
  }
  Index product(Index a, Index b) const {
    return b == 0 ? a : times(product(a, parent(b)), column(b));
  }

  /// Such as "x0^2*x1".
  std::string name(Index term, const Schema& schema) const {
    const Index last = column(term);
    Index power = 0;
    for (; term != 0 && column(term) == last; term = parent(term)) ++power;
    return text(term == 0 ? "" : name(term, schema) + "*", schema.features[last].name,
                power > 1 ? text("^", power) : "");
  }

  /// The first `terms` monomials of u in terms of those of z, where u[j] = slope[j] z[j] +
  /// shift[j].
  template <class Dense = Matrix>
  Change substitute(Index terms, Span<double> slope, Span<double> shift) const {
    Change change(terms);
    change[0] = {{0, 1.0}};
    for (Index term = 1; term < terms; ++term) {
      const auto add = [&sum = change[term]](Index to, double value) {
        const auto found = std::ranges::find(sum, to, &Entry::term);
        if (found == sum.end()) return sum.push_back({to, value});
        found->value += value;
      };
      const Index j = column(term);
      change[term].reserve(2 * change[parent(term)].size());
      for (const Entry& entry : change[parent(term)]) {
        add(entry.term, entry.value * shift[j]);
        add(times(entry.term, j), entry.value * slope[j]);
      }
    }
    return change;
  }

 private:
  struct Term {
    Index parent = 0;
    Index column = 0;  ///< The highest among its factors.
    Index first_child = 0;
  };

  List<Term> terms_;
  List<Index> ends_;
  bool interactions_;
};

}  // namespace detail
}  // namespace foldwise
