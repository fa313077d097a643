#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/jobs/check_files.hpp"
#include "apps/cli/jobs/run_job.hpp"
#include "apps/cli/jobs/saved_table.hpp"
#include "apps/cli/jobs/saved_towers.hpp"
#include "apps/cli/terminal/console.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/output.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/base/registry.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/records/record.hpp"
#include "runtime/inference/onnx.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/storage/copy_model.hpp"
#include "runtime/storage/indexed_file.hpp"
#include "runtime/storage/remote/model_upload.hpp"
#include "runtime/storage/saved_model.hpp"

namespace troupe::cli {
namespace {

/// Returns the --output of the command, or the file `path` if that is given.
Output output_of(const Arguments& arguments, const Host& host, const std::string& path = "") {
  return {host, path.empty() ? arguments.text("--output") : path, arguments.job().input()};
}

/// Writes `head`, followed by whatever `add(row, text)` appends to `text` for each row.
template <class Add>
void write_rows(Output&& output, std::string head, const SortedRows& rows, Add add) {
  rows.for_each([&](const RowView& row) {
    add(row, head);
    output.write_if_large(head);
  });
  output.write(head);
  output.finish();
}

void export_tsv(const Arguments& arguments, const Host& host) {
  const SavedTable table(arguments, host);
  write_rows(output_of(arguments, host), "", {*table.store, table.index, host.budget},
             [&](const RowView& row, std::string& text) {
               fmt::format_to(std::back_inserter(text), "{}\t{}\n", as_cell(table.key_of(row)),
                              fmt::join(row.weights, "\t"));
             });
}

void export_counts(const Arguments& arguments, const Host& host) {
  const SavedTable table(arguments, host);
  if (is_dense(table.spec())) throw UsageError("a dense table has no ids to count");
  write_rows(output_of(arguments, host), "", {*table.store, table.index, host.budget},
             [&, by_name = arguments.has("--names")](const RowView& row, std::string& text) {
               fmt::format_to(std::back_inserter(text), "{}\t{}\n",
                              by_name ? as_cell(table.key_of(row)) : std::to_string(row.key),
                              row.count);
             });
}

void export_word2vec(const Arguments& arguments, const Host& host) {
  const SavedTable table(arguments, host);
  const bool has_ngrams = table.is_named() && table.model.job().input().ngrams() > 1;
  const SortedRows rows(
      *table.store, table.index, host.budget,
      [&, place_of = commonest_first(table.model.job().dictionary())](const RowView& row) {
        return has_ngrams && !table.names.has(row.key) ? std::nullopt : place_of(row);
      });
  const NameHasher id_of(table.model.job().input());
  if (has_ngrams) spdlog::info("the rows of n-grams are left out");
  write_rows(output_of(arguments, host), fmt::format("{} {}\n", rows.size(), table.spec().width()),
             rows, [&](const RowView& row, std::string& text) {
               std::string key = table.key_of(row);
               if (std::ranges::any_of(key, is_space)) {
                 std::ranges::replace_if(key, is_space, '_');
                 if (table.names.has(id_of(key))) key += fmt::format("#{}", row.key);
               }
               fmt::format_to(std::back_inserter(text), "{} {}\n", key,
                              fmt::join(row.weights, " "));
             });
}

/// Returns the header of NumPy's format 1.0, which is a Python literal padded so that the data is
/// aligned.
std::string npy_header(size_t rows, size_t width) {
  std::string text =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, width);
  text.resize(128 - 10 - 1, ' ');
  std::string header("\x93NUMPY\x01\x00", 8);
  append_number(header, static_cast<uint16_t>(text.size() + 1));
  return header + text + '\n';
}

/// Returns the name of the file that lists the keys of the array in the file `path`.
std::string keys_beside(const std::string& path) {
  return path.substr(0, path.size() - (path.ends_with(".npy") ? 4 : 0)) + ".keys.txt";
}

void export_npy(const Arguments& arguments, const Host& host) {
  const SavedTable table(arguments, host);
  const SortedRows rows(*table.store, table.index, host.budget);
  const std::string path = arguments.text("--output", "-");
  Output output = output_of(arguments, host);
  const bool is_file = output.is_file();
  write_rows(std::move(output), npy_header(rows.size(), table.spec().width()), rows,
             [](const RowView& row, std::string& bytes) {
               bytes.append(reinterpret_cast<const char*>(row.weights.data()),
                            row.weights.size_bytes());
             });
  if (is_dense(table.spec())) return;
  if (!is_file) {
    return spdlog::info(
        "the rows are in order of id; with --output FILE their keys are written too");
  }
  const std::string keys = keys_beside(path);
  write_rows(
      output_of(arguments, host, keys), "", rows,
      [&](const RowView& row, std::string& text) { text.append(table.key_of(row)) += '\n'; });
  spdlog::info("the rows' keys are in {}", keys);
}

/// Computes the vectors of the tower that --tower names.
NamedVectors vectors_of_tower(const Arguments& arguments, const Host& host) {
  const std::string folder = arguments.text("MODEL");
  const pb::SavedModel model = read_model(host.disk, folder);
  require_towers(model.job());
  const auto weights = load_weights(host.disk, folder, model, host.budget);
  SavedTowers towers(folder, model, *weights);
  if (arguments.text("--tower") == "items") return towers.items();
  pb::Job asked = arguments.job();
  asked.set_init_from(folder);
  const pb::Job job = resolve_job(host, asked);
  check_files(host.disk, whole_files(host, job.input(), job.test()), arguments.text("--output"),
              "vectors");
  return towers.users(host, job);
}

/// Writes `head`, followed by whatever `add(row, text)` appends to `text` for each row's number.
template <class Add>
void write_vectors(Output& output, std::string head, const NamedVectors& tower, Add add) {
  for (size_t row = 0; row < tower.names.size(); ++row) {
    add(row, head);
    output.write_if_large(head);
  }
  output.write(head);
  output.finish();
}

void export_tower_tsv(const Arguments& arguments, const Host& host) {
  Output output = output_of(arguments, host);
  const NamedVectors tower = vectors_of_tower(arguments, host);
  write_vectors(output, "", tower, [&](size_t row, std::string& text) {
    fmt::format_to(std::back_inserter(text), "{}\t{}\n", as_cell(tower.names[row]),
                   fmt::join(tower.vectors.row(row), "\t"));
  });
}

void export_tower_word2vec(const Arguments& arguments, const Host& host) {
  Output output = output_of(arguments, host);
  const NamedVectors tower = vectors_of_tower(arguments, host);
  absl::flat_hash_set<std::string> taken(tower.names.begin(), tower.names.end());
  const std::string head = fmt::format("{} {}\n", tower.names.size(), tower.vectors.width);
  write_vectors(output, head, tower, [&](size_t row, std::string& text) {
    std::string key = tower.names[row];
    if (std::ranges::any_of(key, is_space)) {
      std::ranges::replace_if(key, is_space, '_');
      if (!taken.insert(key).second) key += fmt::format("#{}", row);
    }
    fmt::format_to(std::back_inserter(text), "{} {}\n", key,
                   fmt::join(tower.vectors.row(row), " "));
  });
}

void export_tower_npy(const Arguments& arguments, const Host& host) {
  NamedVectors tower;
  {
    Output output = output_of(arguments, host);
    tower = vectors_of_tower(arguments, host);
    write_vectors(output, npy_header(tower.names.size(), tower.vectors.width), tower,
                  [&](size_t row, std::string& bytes) {
                    const std::span<const float> vector = tower.vectors.row(row);
                    bytes.append(reinterpret_cast<const char*>(vector.data()), vector.size_bytes());
                  });
    if (!output.is_file()) return spdlog::info("with --output FILE the names are written too");
  }
  const std::string path = keys_beside(arguments.text("--output"));
  Output keys = output_of(arguments, host, path);
  write_vectors(keys, "", tower, [&](size_t row, std::string& text) {
    text.append(absl::StrReplaceAll(tower.names[row], {{"\n", "\\n"}, {"\r", "\\r"}})) += '\n';
  });
  spdlog::info("the rows' names are in {}", path);
}

void export_onnx(const Arguments& arguments, const Host& host) {
  if (host.budget != nullptr) {
    throw UsageError(
        "an ONNX export needs all of its rows in memory, so --memory cannot apply\n"
        "  leave out --memory");
  }
  Disk& disk = host.disk;
  const pb::SavedModel model = read_model(disk, arguments.text("MODEL"));
  Output output = output_of(arguments, host);
  output.write(to_onnx(model.job(), *load_weights(disk, arguments.text("MODEL"), model)));
  output.finish();
}

/// Calls `write` with a claimed folder for the model that goes to --output, and then uploads that
/// folder if --output is remote.
void write_model(const Arguments& arguments, const Host& host,
                 const std::function<void(const std::string&)>& write) {
  const std::string output = arguments.text("--output", "-");
  if (output == "-" || output.empty()) {
    throw UsageError("--to {} writes a model, and a model is a folder\n  pass --output DIR",
                     arguments.text("--to"));
  }
  std::optional<ModelUpload> upload;
  std::optional<TempFolder> scratch;
  if (auto remote = RemoteFolder::at(host, output, arguments.job().input()))
    upload.emplace(std::move(*remote));
  const std::string folder = upload ? join_path(scratch.emplace().path(), "model") : output;
  const auto claim = claim_folder(host.disk, folder);
  write(folder);
  if (upload) upload->send(folder);
}

void export_copy(const Arguments& arguments, const Host& host) {
  const std::string source = arguments.text("MODEL");
  // A missing model is reported before the output is touched.
  read_model(host.disk, source);
  write_model(arguments, host, [&](const std::string& folder) {
    catch_signals();
    copy_model(host.disk, source, folder);
    copy_side_files(host.disk, source, folder);
  });
}

/// Scores the model in `folder` on the data that `asked` names, as `troupe eval` does.
pb::Scores scores_of_model(const Arguments& arguments, const Host& host, pb::Job asked,
                           const std::string& folder) {
  asked.set_init_from(folder);
  return run_here(arguments, host, without_optimizer_state(resolve_job(host, asked))).test();
}

void log_serving_size(const pb::SavedModel& before, const pb::SavedModel& after,
                      const RoundingError& error) {
  spdlog::info("the weights take {} with {} rows, and the model's files took {}",
               as_size(bytes_of_model(after)), name_of(after.row_type()),
               as_size(bytes_of_model(before)));
  if (error.largest == 0) return;
  spdlog::info(
      "rounding moved the sparse weights by {:.2g}% of their size, and none by more than {:.2g}",
      100 * std::sqrt(error.squared_errors / error.squared_weights), error.largest);
}

void export_serving(const Arguments& arguments, const Host& host) {
  Disk& disk = host.disk;
  const std::string source = arguments.text("MODEL");
  const std::string output = arguments.text("--output", "-");
  const pb::RowType type = parse_row_type(arguments.text("--row-type", "float32"));
  const pb::SavedModel model = read_model(disk, source);
  if (const auto there = disk.info(join_path(output, kManifest));
      there && there->identity == disk.info(join_path(source, kManifest)).value().identity) {
    throw UsageError(
        "{}: that is the model's own folder, and the model would lose its optimiser state\n  "
        "choose another --output",
        output);
  }
  write_model(arguments, host, [&](const std::string& folder) {
    auto weights = load_weights(disk, source, model, host.budget);
    const pb::Job asked = spooled(disk, arguments.job());
    // Data that cannot be scored is reported before the output is replaced.
    const pb::Scores before =
        arguments.has("--data") ? scores_of_model(arguments, host, asked, source) : pb::Scores();
    catch_signals();
    RoundingError error;
    log_serving_size(model, save_for_serving(disk, folder, model, *weights, type, error), error);
    weights.reset();
    if (arguments.has("--data")) {
      const pb::Scores after = scores_of_model(arguments, host, asked, folder);
      print(fmt::format("before  {}\nafter   {}\n", as_line(before), as_line(after)));
    } else if (error.largest > 0) {
      spdlog::info("to see what that costs in score, add --data with labelled rows");
    }
  });
}

struct ExportForm {
  std::string_view name;
  void (*write)(const Arguments&, const Host&);
  bool of_one_table = true;
  /// Writes a tower's vectors. It is null if the form cannot hold them.
  void (*write_tower)(const Arguments&, const Host&) = nullptr;
};

constexpr ExportForm kTsv{"tsv", export_tsv, true, export_tower_tsv};
constexpr ExportForm kNpy{"npy", export_npy, true, export_tower_npy};
constexpr ExportForm kWord2vec{"word2vec", export_word2vec, true, export_tower_word2vec};
constexpr ExportForm kCounts{"counts", export_counts};
constexpr ExportForm kOnnx{"onnx", export_onnx, false};
constexpr ExportForm kServing{"serving", export_serving, false};
constexpr ExportForm kCopy{"copy", export_copy, false};
constexpr std::array kExportForms{&kTsv, &kNpy, &kWord2vec, &kCounts, &kOnnx, &kServing, &kCopy};

void export_tower(const ExportForm& form, const Arguments& arguments, const Host& host) {
  const std::string tower = arguments.text("--tower");
  if (tower != "items" && tower != "users")
    throw UsageError("there is no tower {}\n  choose items or users", quote(tower));
  if (form.write_tower == nullptr)
    throw UsageError("--to {} cannot hold a tower\n  choose tsv, npy or word2vec", form.name);
  if (arguments.has("--table") || arguments.has("--ids"))
    throw UsageError("--tower writes vectors with their names, and takes no --table or --ids");
  if (tower == "users" && !arguments.has("--data"))
    throw UsageError("a user's vector follows from their events\n  pass them with --data");
  form.write_tower(arguments, host);
}

void export_model(const Arguments& arguments, const Host& host) {
  const ExportForm& form = find_by_name(kExportForms, arguments.text("--to"), "export --to");
  if (arguments.has("--data") && arguments.text("--tower") != "users" && &form != &kServing)
    throw UsageError("--data applies only to --tower users and --to serving");
  if (arguments.has("--row-type") && &form != &kServing)
    throw UsageError("--row-type applies only to --to serving");
  if (arguments.has("--tower")) return export_tower(form, arguments, host);
  if (!form.of_one_table &&
      (arguments.has("--table") || arguments.has("--ids") || arguments.has("--names"))) {
    throw UsageError("--to {} writes the whole model, and takes no --table, --ids or --names",
                     form.name);
  }
  form.write(arguments, host);
}

}  // namespace

Command export_command() {
  return {
      "export", "Write a saved model, or one of its tables, for other programs",
      "troupe export model --to word2vec --output vectors.txt",
      with_client_flags(
          {saved_model_argument(),
           {"--to", "FORM", "What to write: " + names_in(kExportForms), "", true},
           table_flag(),
           {"--tower", "NAME", "Write the vectors of a recommender's items or users, not a table"},
           {"--row-type", "TYPE",
            "For --to serving: store sparse rows as float32 (the default),\n"
            "float16 or int8"},
           {"--data", "PATH...",
            "For --to serving: labelled data, to score before and after.\n"
            "For --tower users: the users' events",
            "test"},
           memory_flag(),
           {"--ids", "", "Write numeric ids, even if the model knows their words or names"},
           {"--names", "", "Write a CSV's categories by name, such as user_id=7, and not by id"},
           {"--output", "PATH", "Write to this path or URL instead of stdout"}}),
      export_model};
}

}  // namespace troupe::cli
