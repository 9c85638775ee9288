#include <CLI/CLI.hpp>
#include <cctype>
#include <cstring>
#include <exception>
#include <iostream>
#include <new>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "commands.hpp"
#include "foldwise/report/text_table.hpp"
#include "progress_bar.hpp"

namespace cli {
namespace {

constexpr const char* spec_help = R"(Models, with values to choose among after commas:
  polynomial:degree=1,2:ridge=0.1   knn:k=1,5,15:vote=distance   logistic:c=0.1,1   svm:c=1
  tree:max_depth=2,4:min_leaf=5:criterion=entropy:prune=mdl   baseline   lookup:max_rows=100
Resamplers:
  kfold:folds=10:repeats=3   loo   jackknife   holdout:test_fraction=0.25   subsample:draws=25
  bootstrap:draws=200   time:splits=5:gap=0   column:name=fold
Metrics:
  mse rmse mae r2   accuracy balanced_accuracy precision recall f1 mcc auc log_loss brier hinge
  bic aic mdl)";

void add_list(CLI::App& app, const std::string& name, std::vector<std::string>& values,
              const std::string& help) {
  app.add_option(name, values, help + " (repeatable)")->allow_extra_args(false);
}

void add_file_options(CLI::App& app, Arguments& arguments) {
  app.add_option("file", arguments.file, "A CSV file")->required();
  app.add_option("--target", arguments.roles.target, "The column to predict")->required();
  app.add_option("--task", arguments.task, "By default, text or two values mean classes")
      ->check(CLI::IsMember({"classification", "regression"}));
  app.add_option("--weights", arguments.roles.weights, "A column of row weights");
  app.add_option("--groups", arguments.roles.groups, "A column whose equal values are never split");
  app.add_option("--time", arguments.roles.time, "A column of times, for --resample time");
  add_list(app, "--ignore", arguments.roles.ignore, "A column that is not a feature");
  add_list(app, "--keep", arguments.roles.keep, "A feature, though it is named like an identifier");
}

/// "tab" is easier to type than the character.
char one_character(const std::string& option, const std::string& written) {
  if (written == "tab" || written == "\\t") return '\t';
  require(written.size() == 1, option, " is '", written, "', but it must be one character");
  return written[0];
}

void add_reader_options(CLI::App& app, CsvOptions& csv) {
  CLI::App& group = *app.add_option_group("Reading", "By default, all are found from the file");
  const auto add_character = [&](const std::string& name, std::optional<char>& value,
                                 const std::string& help) {
    group.add_option_function<std::string>(
        name, [&value, name](const std::string& given) { value = one_character(name, given); },
        help);
  };
  add_character("--delimiter", csv.delimiter, "What separates cells, such as ';' or tab");
  add_character("--decimal", csv.decimal, "The decimal mark: '.' or ','");
  group.add_option("--encoding", csv.encoding, "A name from iconv -l, if the file is not UTF-8");
  add_list(group, "--text", csv.text_columns, "A column of categories, whatever it looks like");
  add_list(group, "--missing", csv.missing, "Another way that the file writes a gap");
  group
      .add_option_function<std::string>(
          "--date-order",
          [&](const std::string& order) {
            csv.date_order = order == "dmy" ? DateOrder::day_first : DateOrder::month_first;
          },
          "How to read 01/02/2024")
      ->check(CLI::IsMember({"dmy", "mdy"}));
  group.add_option("--header-line", csv.header_line, "The line that names the columns, from 1");
  group.add_flag("--no-header", csv.no_header, "Name the columns column1, column2, ...");
}

void add_run_options(CLI::App& app, Arguments& arguments) {
  add_list(app, "--model", arguments.models, "A model; by default, each that suits the task");
  add_list(app, "--metric", arguments.metrics, "A metric; the first tunes and ranks");
  app.add_option("--positive", arguments.positive,
                 "The positive class; by default the last of two");
  app.add_option("--resample", arguments.resample, "How to split the rows")->capture_default_str();
  app.add_option("--inner", arguments.inner, "How a search splits its training rows")
      ->capture_default_str();
  app.add_flag("--no-scale", arguments.no_scale,
               "Do not standardize the columns inside each split");
  app.add_flag("--brief", arguments.brief, "Compute only the mean, sigma and pooled score");
  app.add_option("--seed", arguments.seed, "Seeds every random choice")->capture_default_str();
  app.add_option("--threads", arguments.threads, "By default, one per core");
  app.add_flag("--json", arguments.json, "Print one JSON object");
}

void add_command(CLI::App& program, const Command& command, Arguments& arguments) {
  CLI::App& app = *program.add_subcommand(command.name, command.description);
  add_file_options(app, arguments);
  add_run_options(app, arguments);
  add_reader_options(app, arguments.csv);
  for (const Option& option : command.options) {
    std::visit(
        [&]<class Value>(Value* value) {
          if constexpr (std::same_as<Value, bool>) {
            app.add_flag(option.name, *value, option.help);
          } else if constexpr (std::same_as<Value, std::vector<std::string>>) {
            add_list(app, option.name, *value, option.help);
          } else {
            app.add_option(option.name, *value, option.help)->capture_default_str();
          }
        },
        option.value);
  }
  app.footer(text(spec_help, "\n\nExample:\n  foldwise ", command.name, " ", command.example));
  app.callback([&] { run_action(arguments, command.action); });
}

/// The argument as a POSIX shell would need it.
std::string quoted_for_shell(const std::string& argument) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("-_./:=,+", c) != nullptr;
  };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return argument;
  return "'" + join(split_at('\'', argument), "'\\''") + "'";
}

int run_program(int argc, char** argv) {
  Arguments arguments;
  arguments.command_line =
      "foldwise " + join(map(List<std::string>(argv + 1, argv + argc), quoted_for_shell), " ");
  CLI::App program("Measures how well models predict rows that they have not seen.", "foldwise");
  program.set_version_flag("--version", "foldwise " FOLDWISE_VERSION);
  program.require_subcommand(1);
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) add_command(program, command, arguments);
  program.footer("Examples:\n" + join(map(commands,
                                          [](const Command& command) {
                                            return text("  foldwise ", command.name, " ",
                                                        command.example);
                                          }),
                                      "\n"));
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error);
  }
  if (!std::cout.flush()) throw std::runtime_error("could not write to standard output");
  return 0;
}

/// The first touch of a new page costs more than most of what is then done with it, so freed memory
/// is kept for reuse and not handed back to the system.
void keep_freed_memory() {
#if defined(__GLIBC__)
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

int report_error(std::string_view message) {
  if (ProgressBar::on_terminal()) ProgressBar::erase();
  std::cerr << "foldwise: " << detail::printable(message) << '\n';
  return 1;
}

}  // namespace
}  // namespace cli

int main(int argc, char** argv) {
  cli::keep_freed_memory();
  try {
    return cli::run_program(argc, argv);
  } catch (const std::bad_alloc&) {
    return cli::report_error("out of memory; use fewer splits, candidates or columns");
  } catch (const std::exception& error) {
    return cli::report_error(error.what());
  }
}
