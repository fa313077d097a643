#include "runtime/job/settle_syntax.hpp"

#include <spdlog/spdlog.h>

#include "runtime/base/error.hpp"
#include "runtime/data/formats/ignored_names.hpp"
#include "runtime/data/input/split.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/data/profile/triple_layout.hpp"
#include "runtime/data/records/loss_needs.hpp"

namespace troupe {
namespace {

/// Returns the first lines of the first file that has any, including a header. Returns nothing if
/// they are not text, or cannot be read now. Reading the job's data will report why.
std::optional<Window> first_text_lines(const Host& host, const pb::Input& input,
                                       const Paths& paths) {
  constexpr size_t kLines = 10'000;
  try {
    for (const pb::Task& file : whole_files(host, input, paths, Listing::kQuiet)) {
      // A stream can be read only once.
      const auto info = host.disk.info(file.path());
      if (info && info->kind == FileInfo::Kind::kStream) break;
      if (file.has_file_bytes() && file.file_bytes() == 0) continue;
      auto lines = first_records(host, without_format(input), file, kLines);
      if (lines)
        return lines->description.empty() && lines->header.empty() ? std::move(lines)
                                                                   : std::nullopt;
    }
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool takes_its_options(const pb::Input& input) {
  try {
    check_options(input);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

void settle_triples(const Host& host, pb::Job& job) {
  pb::Input input = job.input();
  const bool is_csv = input.format() == "csv";
  input.set_format("triples");
  if (!takes_its_options(input)) return;
  const auto lines = first_text_lines(host, input, job.train());
  if (!lines) return;
  const bool has_header = learn_triple_layout(*lines, input);
  if (is_csv && !has_header) return;
  if (is_csv) spdlog::info("{} is read as --format triples", lines->path);
  if (!has_header) warn_of_doubtful_triples(*lines, input);
  *job.mutable_input() = input;
}

}  // namespace

void settle_syntax(const Host& host, pb::Job& job) {
  pb::Input& input = *job.mutable_input();
  const auto is_letter = [](const std::string& pattern) { return pattern.size() == 1; };
  if (input.format() == "vw" && !input.has_ignore_by_initial() &&
      std::ranges::any_of(input.ignore(), is_letter)) {
    input.set_ignore_by_initial(true);
  }
  const bool ranks_triples = !LossNeeds(job.graph()).triple.empty();
  if (input.format() == "triples" || (input.format() == "csv" && ranks_triples))
    settle_triples(host, job);
  if (ranks_triples && find_format(input.format()).has_categories) {
    spdlog::warn(
        "the data is read as a table, in which an entity has one id as a head and another as a "
        "tail\n  for a knowledge graph, save it as text and pass --format triples");
  }
}

void warn_of_idle_ignore(const Host& host, const pb::Job& job, const Paths& patterns) {
  const pb::Input& input = job.input();
  if (patterns.empty() || !names_its_parts(input.format())) return;
  const auto lines = first_text_lines(host, input, job.train().empty() ? job.test() : job.train());
  if (!lines) return;
  const std::set<std::string> names = parts_named_in(*lines, input.format());
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const std::string& name) {
      return ignores(pattern, name, input.ignore_by_initial());
    };
    if (std::ranges::none_of(names, matches)) {
      spdlog::warn("--ignore {} matches nothing in the first rows of {}\n  they have {}",
                   quote(pattern), lines->path, list_names({names.begin(), names.end()}, 20));
    }
  }
}

}  // namespace troupe
