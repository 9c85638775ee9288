#include <foldwise/io/csv.hpp>
#include <foldwise/io/json.hpp>
#include <fstream>

int main() {
  std::ofstream("table.csv") << "size,price\n1,10\n2,20\n";
  return foldwise::read_csv("table.csv").rows() == 2 ? 0 : 1;
}
