#include <cmath>
#include <concepts>

#include "foldwise/core/numeric/elementary.hpp"
#include "foldwise/core/numeric/plain_cholesky.hpp"
#include "support/compare.hpp"

namespace kernels_test {
using namespace support;

TEMPLATE_TEST_CASE("exp and log of packs agree with the standard library", "[kernels]", float,
                   double) {
  using Pack = fw::detail::Pack<TestType>;
  const double tolerance = std::same_as<TestType, float> ? 2e-6 : 1e-14;
  for (int i = 0; i < 300; ++i) {
    const auto x = static_cast<TestType>(1e-9 * std::pow(1.083, i));
    CAPTURE(x);
    CHECK_THAT(exp_of_negative(Pack::all(-x))[1], WithinRel(std::exp(-double{x}), tolerance));
    CHECK_THAT(log_one_plus(Pack::all(x))[1], WithinRel(std::log1p(double{x}), tolerance));
  }
}

TEST_CASE("PlainCholesky solves a positive definite system", "[kernels]") {
  const fw::Index size = GENERATE(1, 4, 7, 50, 103);
  const fw::Matrix a = normal_matrix(size, 2 * size + 3, 1);
  fw::detail::PlainCholesky<> cholesky(size);
  for (fw::Index j = 0; j < size; ++j) {
    for (fw::Index i = j; i < size; ++i) cholesky(i, j) = a.row(i).dot(a.row(j));
  }
  REQUIRE(cholesky.factor());
  const fw::Vector expected = normal_matrix(size, 1, 2);
  fw::Vector solved = a.lazyProduct(fw::Vector(a.transpose().lazyProduct(expected)));
  cholesky.solve(solved);
  CHECK(difference(solved, expected) <= 1e-12);
}

TEST_CASE("PlainCholesky refuses a matrix that is not positive definite", "[kernels]") {
  fw::detail::PlainCholesky<> cholesky(2);
  cholesky(0, 0) = cholesky(1, 1) = 1;
  cholesky(1, 0) = 2;
  CHECK_FALSE(cholesky.factor());
}

}  // namespace kernels_test
