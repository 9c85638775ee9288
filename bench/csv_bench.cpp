#include <benchmark/benchmark.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "foldwise/core/random.hpp"
#include "foldwise/io/csv.hpp"

namespace csv_bench {

using foldwise::Index;
using foldwise::Random;
using foldwise::detail::text;

/// Makes the cell of one column.
using Cell = std::string (*)(Random&, Index column);

std::string drawn(Random& random, Index count, std::string_view alphabet = "0123456789") {
  std::string word;
  for (Index i = 0; i < count; ++i)
    word += *(alphabet.begin() + random.below(std::ssize(alphabet)));
  return word;
}

std::string full_precision(Random& random, Index) { return "0." + drawn(random, 17); }
std::string decimal(Random& random, Index) { return text(random.below(30), ".", drawn(random, 3)); }
std::string decimal_comma(Random& random, Index) {
  return text(random.below(30), ",", drawn(random, 2));
}

/// The shape of the letter recognition data: a letter, and then numbers from 0 to 15.
std::string short_cell(Random& random, Index column) {
  return column == 0 ? drawn(random, 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : text(random.below(16));
}
std::string bit(Random& random, Index) { return drawn(random, 1, "01"); }
std::string letter(Random& random, Index) { return drawn(random, 1, "abcdefgh"); }
std::string mostly_empty(Random& random, Index column) {
  return column == 0 || random.below(5) == 0 ? text(random.below(100)) : "";
}

/// A date, two text columns and two numbers with gaps.
std::string mixed(Random& random, Index column) {
  if (column == 0) {
    return text(2000 + random.below(25), "-0", 1 + random.below(9), "-", 10 + random.below(19));
  }
  if (column < 3) return text(column == 1 ? "shop" : "tier", random.below(20));
  return random.below(30) == 0 ? "NA" : decimal(random, column);
}
std::string quoted(Random& random, Index column) { return '"' + mixed(random, column) + '"'; }
std::string with_id(Random& random, Index column) {
  return column < 5 ? mixed(random, column) : "c" + drawn(random, 10, "0123456789abcdef");
}
std::string uuid_and_number(Random& random, Index column) {
  const auto hex = [&](Index count) { return drawn(random, count, "0123456789abcdef"); };
  return column > 0 ? decimal(random, column)
                    : text(hex(8), "-", hex(4), "-", hex(4), "-", hex(4), "-", hex(12));
}

/// Reads a file of 24 MB from the page cache.
void read_csv(benchmark::State& state, Cell cell, Index columns, char delimiter = ',') {
  Random random(1);
  std::string bytes;
  for (Index row = 0; bytes.size() < 24'000'000; ++row) {
    for (Index column = 0; column < columns; ++column) {
      bytes += row == 0 ? text("x", column) : cell(random, column);
      bytes += column + 1 < columns ? delimiter : '\n';
    }
  }
  const auto path = std::filesystem::temp_directory_path() / "foldwise_csv_bench.csv";
  std::ofstream(path, std::ios::binary) << bytes;
  for (auto _ : state) benchmark::DoNotOptimize(foldwise::read_csv(path));
  std::filesystem::remove(path);
  state.counters["MB"] = {1e-6 * static_cast<double>(bytes.size()),
                          benchmark::Counter::kIsIterationInvariantRate};
}

void thrice(benchmark::internal::Benchmark* each) {
  each->Iterations(3)->Unit(benchmark::kMillisecond);
}
BENCHMARK_CAPTURE(read_csv, full_precision, full_precision, 20)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, decimals, decimal, 30)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, decimal_commas, decimal_comma, 30, ';')->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, wide, decimal, 50'000)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, mixed, mixed, 5)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, quoted, quoted, 5)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, with_id, with_id, 6)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, uuids, uuid_and_number, 2)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, short_cells, short_cell, 17)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, bits, bit, 50)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, letters, letter, 23)->Apply(thrice);
BENCHMARK_CAPTURE(read_csv, mostly_empty, mostly_empty, 50)->Apply(thrice);

}  // namespace csv_bench
