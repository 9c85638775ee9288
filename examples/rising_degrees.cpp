// Ten noisy points of a cubic, and polynomials of rising degree. The training error only falls, so
// it cannot choose. With so few points BIC is fooled too, but a true code length seldom is.
#include <iostream>

#include "foldwise/estimators/polynomial/polynomial.hpp"
#include "foldwise/report/criteria_text.hpp"
#include "made_up.hpp"

fw::Vector cubic(const fw::Vector& x) { return 4 * x.array().cube() - 3 * x.array(); }

int main() {
  const fw::Vector x = fw::Vector::LinSpaced(10, -1, 1);
  const auto points = [&](unsigned seed) {
    return fw::regression(x, cubic(x) + 0.1 * made_up::normal_matrix(10, 1, seed));
  };
  const fw::Grid degrees{fw::Polynomial{},
                         fw::vary("degree", &fw::Polynomial::degree, {1, 2, 3, 4, 5, 6, 7, 8})};

  const auto data = points(0);
  const fw::Vector between = fw::Vector::LinSpaced(200, -1, 1);
  fw::Vector off_the_curve(degrees.size());
  std::cout.precision(2);
  std::cout << std::scientific << "degree  MSE on the points  MSE against the cubic\n";
  for (fw::Index i = 0; i < degrees.size(); ++i) {
    const auto model = degrees[i].fit(data);
    off_the_curve[i] = (model.predict(between) - cubic(between)).squaredNorm() / 200;
    std::cout << "     " << model.degree() << "           "
              << (model.predict(x) - data.y()).squaredNorm() / 10 << "               "
              << off_the_curve[i] << '\n';
  }
  std::cout << '\n' << fw::search_by_criterion(degrees, data);

  int by_aic = 0;
  int by_bic = 0;
  int by_mdl = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const auto search = fw::search_by_criterion(degrees, points(seed), {.threads = 1});
    by_aic += search.best(fw::Aic{}).label == "degree=3" ? 1 : 0;
    by_bic += search.best(fw::Bic{}).label == "degree=3" ? 1 : 0;
    by_mdl += search.best(fw::Mdl{}).label == "degree=3" ? 1 : 0;
  }
  std::cout << "\nIn 1000 such samples, the cubic is chosen " << by_aic << " times by AIC, "
            << by_bic << " by BIC and " << by_mdl << " by MDL.\n";
  return off_the_curve[7] > off_the_curve[2] && by_mdl > 3 * by_bic ? 0 : 1;
}
