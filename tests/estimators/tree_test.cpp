#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "support/compare.hpp"
#include "support/families.hpp"

namespace tree_test {
using namespace support;

/// CART as a textbook has it: every cut of every column is scored from its rows.
class NaiveTree {
 public:
  NaiveTree(fw::Data data, const fw::Tree& settings) : data_(std::move(data)), settings_(settings) {
    add(data_.weighted_rows(data_.all_rows()), 0);
    for (fw::Index leaves = 1; leaves < settings.max_leaves; ++leaves) {
      const auto best = std::ranges::max_element(
          nodes_, {}, [](const Node& node) { return node.left < 0 ? node.gain : -1; });
      if (best->left >= 0 || best->gain < 0) break;
      best->left = nodes_.size();
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): add() moves the nodes.
      const Node node = *best;
      for (const fw::Sample& side : cut(node.rows, node.column, node.threshold)) {
        add(side, node.depth + 1);
      }
    }
  }

  fw::Index size() const { return nodes_.size(); }

  fw::Predictions predictions(const fw::Matrix& x) const {
    fw::Predictions out(x.rows(), data_.classes(), {.probabilities = true});
    for (fw::Index row = 0; row < x.rows(); ++row) {
      const Node* node = nodes_.data();
      while (node->left >= 0) {
        node = &nodes_[node->left + (x(row, node->column) <= node->threshold ? 0 : 1)];
      }
      out.set_from_means(row, means(node->rows));
    }
    return out;
  }

 private:
  struct Node {
    fw::Sample rows;
    fw::Index depth = 0;
    double gain = -1;  ///< Negative if the node cannot be split.
    fw::Index column = 0;
    double threshold = 0;
    fw::Index left = -1;
  };

  fw::List<double> means(const fw::Sample& rows) const {
    fw::List<double> sums = data_.classes() > 0 ? data_.class_weights(rows) : fw::List<double>{0.0};
    double weight = 0;
    for (const fw::Row row : rows) {
      weight += data_.weight(row);
      if (data_.classes() == 0) sums[0] += data_.weight(row) * data_.target()[row];
    }
    return fw::detail::map(sums, [&](double sum) { return sum / weight; });
  }

  double loss(const fw::Sample& rows) const {
    const fw::List<double> mean = means(rows);
    double sum = 0;
    for (const fw::Row row : rows) {
      if (data_.classes() == 0) {
        sum += data_.weight(row) * std::pow(data_.target()[row] - mean[0], 2);
      } else {
        const double share = mean[data_.class_of(row)];
        sum += data_.weight(row) *
               (settings_.criterion == fw::Impurity::entropy ? -std::log2(share) : 1 - share);
      }
    }
    return sum;
  }

  fw::List<fw::Sample> cut(const fw::Sample& rows, fw::Index column, double threshold) const {
    fw::List<fw::Sample> sides(2);
    for (const fw::Row row : rows)
      sides[data_.x()(row, column) <= threshold ? 0 : 1].push_back(row);
    return sides;
  }

  void add(const fw::Sample& rows, fw::Index depth) {
    Node& node = nodes_.emplace_back(Node{rows, depth});
    const auto differs = [&](fw::Row row) {
      return data_.target()[row] != data_.target()[rows[0]];
    };
    if (depth >= settings_.max_depth || std::ranges::none_of(rows, differs)) return;
    const double whole = loss(rows);
    for (fw::Index column = 0; column < data_.columns(); ++column) {
      const auto values = fw::detail::sorted_distinct(
          fw::detail::map(rows, [&](fw::Row row) { return data_.x()(row, column); }));
      for (fw::Index i = 1; i < values.size(); ++i) {
        const double threshold = (values[i - 1] + values[i]) / 2;
        const auto sides = cut(rows, column, threshold);
        if (std::min(sides[0].size(), sides[1].size()) < settings_.min_leaf) continue;
        const double gain = std::max(0.0, whole - loss(sides[0]) - loss(sides[1]));
        if (node.gain < 0 || gain > node.gain + 1e-12 * whole) {
          node = {rows, depth, gain, column, threshold};
        }
      }
    }
  }

  fw::Data data_;
  fw::Tree settings_;
  fw::List<Node> nodes_;
};

TEMPLATE_TEST_CASE("Tree equals a naive CART", "[tree]", fw::Regression, fw::Classification) {
  const int classes = GENERATE(2, 5);
  const bool few_values = GENERATE(false, true);
  auto base = noisy<TestType>({.rows = 83, .seed = classes == 2 ? 1U : 2U, .classes = classes});
  if (few_values) base = with_x(base, (base.x() / 2).array().round());
  const fw::Matrix probes = noisy<TestType>({.rows = 200, .seed = 9}).x();
  fw::List<fw::Tree> trees{
      {}, {.min_leaf = 6}, {.max_depth = 0}, {.max_depth = 3}, {.max_leaves = 6}};
  if (base.classes() > 0) trees.push_back({.criterion = fw::Impurity::entropy});
  for (const auto& variant : variants(base)) {
    for (const fw::Tree& tree : trees) {
      CAPTURE(classes, few_values, variant.first, tree.name());
      const auto model = tree.fit(variant.second);
      const NaiveTree naive(variant.second, tree);
      CHECK(model.nodes().size() == naive.size());
      CHECK(difference(model.predictions(probes), naive.predictions(probes)) <= direct);
    }
  }
}

TEST_CASE("Tree equals a naive CART on nodes of many rows", "[tree]") {
  const auto data = noisy_classes({.rows = 700, .columns = 2, .classes = 3});
  const fw::Tree tree{.max_depth = 2};
  CHECK(difference(tree.fit(data).predictions(data.x()),
                   NaiveTree(data, tree).predictions(data.x())) <= direct);
}

/// Columns of every kind that a tree treats in its own way: distinct, tied, of a few levels, mostly
/// at their floor, constant, and a mirror image. More than eight have few levels.
template <fw::Task T>
fw::Dataset<T> mixed_columns(fw::Index rows, int classes) {
  const auto base = noisy<T>({.rows = rows, .columns = 2, .classes = classes});
  const fw::Matrix noise = normal_matrix(rows, 11, 3);
  fw::Matrix x(rows, 16);
  x.leftCols(11) = (noise.colwise() + base.x().col(0)).array().round();
  x.col(3) = (base.x().col(1) * 3).array().round();
  x.col(5) = x.col(5).cwiseMax(1) + noise.col(5).cwiseMax(1);
  x.col(11) = base.x().col(1) + noise.col(0);
  x.col(12) = (base.x().col(0) * 150).array().round();
  x.col(13).setConstant(4);
  x.col(14) = -x.col(3);
  x.col(15) = (base.x().col(0) + noise.col(1) / 2).cwiseMax(0.3);
  return with_x(base, x);
}

/// Counts the nodes whose split is not the one that sorting and summing their own rows gives.
fw::Index wrong_splits(const fw::List<fw::TreeNode>& nodes, fw::Index node, const fw::Data& data,
                       fw::Sample rows, fw::Index min_leaf) {
  const fw::TreeNode& at = nodes[node];
  if (at.rows != rows.size()) return 1;
  if (at.is_leaf()) return 0;
  // With S a side's sums of the target or of the classes' indicators, it scores |S|² / W.
  const auto add = [&](fw::List<double>& sums, fw::Row row, double sign) {
    sums[0] += sign * data.weight(row);
    sums[data.classes() > 0 ? 1 + data.class_of(row) : 1] +=
        sign * data.weight(row) * (data.classes() > 0 ? 1 : data.target()[row]);
  };
  const auto score = [](const fw::List<double>& sums) {
    return std::inner_product(sums.begin() + 1, sums.end(), sums.begin() + 1, 0.0) / sums[0];
  };
  fw::TreeNode best;
  double best_score = -1;
  fw::Index cuts = 0;
  for (fw::Index column = 0; column < data.columns(); ++column) {
    const double* x = data.x().col(column).data();
    std::ranges::sort(rows, {}, [x](fw::Row row) { return x[row]; });
    fw::List<double> left(2 + data.classes(), 0.0);
    fw::List<double> right = left;
    for (const fw::Row row : rows) add(right, row, 1);
    for (fw::Index i = 1; i <= rows.size() - min_leaf; ++i) {
      add(left, rows[i - 1], 1);
      add(right, rows[i - 1], -1);
      if (i < min_leaf || x[rows[i - 1]] == x[rows[i]]) continue;
      ++cuts;
      if (score(left) + score(right) <= best_score * (1 + 1e-12)) continue;
      best_score = score(left) + score(right);
      best = {.column = column, .threshold = x[rows[i - 1]] / 2 + x[rows[i]] / 2};
    }
  }
  if (at.column != best.column || at.threshold != best.threshold || at.all_cuts != cuts) return 1;
  fw::Sample sides[2];
  for (const fw::Row row : rows) sides[data.x()(row, at.column) > at.threshold].push_back(row);
  return wrong_splits(nodes, at.left, data, sides[0], min_leaf) +
         wrong_splits(nodes, at.right, data, sides[1], min_leaf);
}

TEMPLATE_TEST_CASE("every split is the best one, whatever the kind of column", "[tree]",
                   fw::Regression, fw::Classification) {
  const int classes = GENERATE(2, 4);
  const auto check = [&](const auto& data, const fw::Tree& tree) {
    CAPTURE(classes, data.rows(), tree.name());
    const auto model = tree.fit(data);
    CHECK(model.leaves() > 3);
    CHECK(wrong_splits(model.nodes(), 0, data, data.weighted_rows(data.all_rows()),
                       tree.min_leaf) == 0);
  };
  const auto data = mixed_columns<TestType>(450, classes);
  const fw::Index least = data.classes() > 0 ? 1 : 3;
  check(data, {.min_leaf = least});
  check(data, {.min_leaf = 70});
  check(data, {.max_leaves = 20});
  check(data.with_weights(uneven_weights(450)), {.min_leaf = 3});
  check(mixed_columns<TestType>(4500, classes), {.max_depth = 2});
}

TEMPLATE_TEST_CASE("a tree grown only where held-out rows go predicts as a whole one", "[tree]",
                   fw::Regression, fw::Classification) {
  const auto data = mixed_columns<TestType>(300, GENERATE(2, 4));
  fw::Sample heavy = fw::detail::sequence<fw::Row>(200);
  heavy.insert(heavy.begin(), 70, 0);
  const fw::AnyResampler resampler = GENERATE_COPY(
      fw::AnyResampler(fw::KFold{.folds = 3}), fw::AnyResampler(fw::Bootstrap{.draws = 2}),
      fw::AnyResampler(
          fw::Splits{{heavy, {250}},
                     {fw::detail::sequence<fw::Row>(90), fw::detail::sequence<fw::Row>(9, 100)}}));
  const Candidates<TestType> trees{
      fw::Tree{}, fw::Tree{.max_depth = 4}, fw::Tree{.significance = 0.5},
      fw::Tree{.min_leaf = 2, .max_leaves = 9}, fw::Tree{.min_leaf = 3, .ccp_alpha = 0.01}};
  check_same(run_all(trees, data, resampler), run_all(separately(trees), data, resampler), direct);
}

TEMPLATE_TEST_CASE("threads that share one tree give it the same bits", "[tree]", fw::Regression,
                   fw::Classification) {
  const auto data = mixed_columns<TestType>(10'000, GENERATE(2, 4));
  const Candidates<TestType> trees{fw::Tree{.min_leaf = 20}};
  check_same(run_all(trees, data, fw::Holdout{}, {.threads = 4}),
             run_all(trees, data, fw::Holdout{}), 0);
}

TEST_CASE("children that lie in their parent's memory find the best splits", "[tree]") {
  using T = fw::Regression;
  const auto data = mixed_columns<T>(450, 2);
  const fw::Executor executor;
  const fw::Impurity criterion = fw::Impurity::automatic;
  const fw::detail::TreeTable<T> table(data, true, executor);
  const fw::detail::TreeColumns<T> columns(table, data.all_rows(), executor);
  const fw::detail::Growth<T, fw::Impurity> growth{.table = &table,
                                                   .columns = &columns,
                                                   .executor = &executor,
                                                   .criterion = &criterion,
                                                   .min_leaf = 3,
                                                   .max_depth = 99,
                                                   .all_at_once = true,
                                                   .large = 100};
  fw::detail::Grower<T, fw::Impurity> grower;
  grower.plant(growth, data.all_rows());
  CHECK(grower.nodes().size() > 200);
  CHECK(wrong_splits(grower.nodes().list, 0, data, data.all_rows(), 3) == 0);
}

TEST_CASE("a Compressor picks what its mask says, with or without special instructions", "[tree]") {
  using Compressor = fw::detail::Compressor<int>;
  const Compressor compress = GENERATE(Compressor{}, Compressor::portable());
  CHECK(compress.bits(0xa000'0000'0000'00c5, 0xf000'0000'0000'000f) == 0xa5);
  CHECK(compress.bits(0x8123'4567'89ab'cdef, ~std::uint64_t{0}) == 0x8123'4567'89ab'cdef);
  for (std::uint64_t mask = 0; mask < 256; ++mask) {
    fw::List<int> expected[2];
    for (int i = 0; i < 8; ++i) expected[mask >> i & 1].push_back(i);
    fw::List<int> kept = fw::detail::sequence<int>(8);
    fw::List<int> dropped(8);
    dropped.resize(compress.divide(kept.data(), mask, kept.data(), dropped.data()));
    kept.resize(8 - dropped.size());
    CHECK((kept == expected[0] && dropped == expected[1]));
  }
}

TEST_CASE("a tree does not split between 0 and -0", "[tree]") {
  const fw::Vector x = tabulate(40, [](int i) {
    return i % 4 == 0 ? 0.0 : i % 4 == 1 ? -0.0 : -1.0;
  });
  const fw::IntVector y = tabulate(40, [](int i) { return i % 4 == 0; }).cast<int>();
  CHECK(fw::Tree{}.fit(x, y).leaves() == 2);
}

TEST_CASE("of equal gains the lowest column and threshold win", "[tree]") {
  fw::Matrix x(4, 2);
  x << 0, 30, 1, 20, 2, 10, 3, 0;
  const fw::TreeNode root = fw::Tree{}.fit(x, integers({0, 1, 1, 0})).nodes()[0];
  CHECK(root.column == 0);
  CHECK(root.threshold == 0.5);
}

TEST_CASE("a tree passes a split of no gain to reach those below it", "[tree]") {
  fw::Matrix x(4, 2);
  x << 0, 0, 0, 1, 1, 0, 1, 1;
  const fw::IntVector y = integers({0, 1, 1, 0});
  CHECK(fw::Tree{}.fit(x, y).predict(x) == y);
}

TEST_CASE("a tree separates close and huge values", "[tree]") {
  const auto threshold = [](const fw::Vector& x, const fw::IntVector& y) {
    const auto model = fw::Tree{}.fit(x, y);
    CHECK(model.leaves() == 2);
    CHECK(model.predict(x) == y);
    return model.nodes()[0].threshold;
  };
  const fw::IntVector halves = integers({0, 0, 0, 1, 1, 1});
  CHECK(threshold(counting(6).array() * 10 + 1.7e9, halves) == 1700000025);
  CHECK_THAT(threshold(counting(6) * 1e-9, halves), WithinRel(2.5e-9, 1e-15));
  CHECK(threshold(numbers({1 + 0x1p-52, 1 + 0x1p-51}), integers({0, 1})) == 1 + 0x1p-52);
  CHECK_THAT(threshold(numbers({1e308, 1.5e308}), integers({0, 1})), WithinRel(1.25e308, 1e-15));
}

TEST_CASE("a tree behind Standardize shows thresholds in the user's units", "[tree]") {
  const auto model = fw::Pipeline{fw::Standardize{}, fw::Tree{}}.fit(numbers({100, 200, 400}),
                                                                     integers({-1, -1, 8}));
  CHECK(model.nodes()[0].threshold == 300);
  CHECK(model.predict(numbers({300, 301})) == integers({-1, 8}));
}

TEST_CASE("a user's impurity grows the tree of the built-in one", "[tree]") {
  struct Gini {
    double operator()(fw::Span<double> shares) const {
      double sum = 0;
      for (const double share : shares) sum += share * (1 - share);
      return sum;
    }
  };
  const auto data = noisy_classes({.classes = 3});
  check_same(run_all({fw::BasicTree<Gini>{}}, data, fw::KFold{}),
             run_all({fw::Tree{}}, data, fw::KFold{}), direct);
}

TEST_CASE("Tree refuses bad settings", "[tree][bad input]") {
  const auto data = noisy_curve();
  CHECK_THROWS_WITH(fw::Tree{.min_leaf = 0}.fit(data), mentions("min_leaf = 0"));
  CHECK_THROWS_WITH(fw::Tree{.max_depth = -1}.fit(data), mentions("max_depth = -1"));
  CHECK_THROWS_WITH(fw::Tree{.max_leaves = 0}.fit(data), mentions("max_leaves = 0"));
  CHECK_THROWS_WITH(fw::Tree{.criterion = fw::Impurity::gini}.fit(data), mentions("gini"));
}

}  // namespace tree_test
