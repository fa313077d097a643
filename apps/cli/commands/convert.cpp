#include <spdlog/spdlog.h>

#include "apps/cli/flags/command.hpp"
#include "apps/cli/flags/spool_stdin.hpp"
#include "apps/cli/terminal/format_numbers.hpp"
#include "apps/cli/terminal/json.hpp"
#include "apps/cli/terminal/signals.hpp"
#include "runtime/data/formats/columns.hpp"
#include "runtime/data/formats/label_list.hpp"
#include "runtime/data/input/bad_row_log.hpp"
#include "runtime/data/input/batch_maker.hpp"
#include "runtime/data/input/files.hpp"
#include "runtime/data/input/remote_folder.hpp"
#include "runtime/data/input/task_reader.hpp"
#include "runtime/data/writers/converter.hpp"
#include "runtime/host/interruption.hpp"
#include "runtime/host/temp_folder.hpp"
#include "runtime/job/resolve.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/job/text_format.hpp"

namespace troupe::cli {
namespace {

Compressor compressor_of(const Arguments& arguments) {
  const std::string name = arguments.text("--compressor", "snappy");
  if (name == "none") return Compressor::kNone;
  if (name == "snappy") return Compressor::kSnappy;
  if (name == "gzip") return Compressor::kGzip;
  throw UsageError("there is no compressor {}\n  choose one of snappy, gzip, none", quote(name));
}

[[noreturn]] void refuse_to_mix(const std::string& folder) {
  throw Error(
      "{}: it holds data already, which would be mixed with the converted files\n"
      "  empty it, or choose another --output",
      folder);
}

/// Throws unless a remote folder holds no data and can be written to.
void require_room_for_parts(const RemoteFolder& remote) {
  for (const auto& [name, file] : remote.list()) {
    if (is_data(name.substr(0, name.find('/')))) refuse_to_mix(remote.url());
  }
  remote.require_writable();
}

/// Uploads the files in `folder`. If that fails, it removes those that have arrived, so that nobody
/// takes them for all the data.
void upload_parts(const RemoteFolder& remote, const std::string& folder) {
  std::vector<std::string> names = remote.local_disk().list(folder);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  try {
    remote.put(folder, names);
  } catch (const Error&) {
    const InterruptionCheck uninterrupted([] {});
    remote.remove(names);
    throw;
  }
}

/// The output files of a conversion. They are written under hidden names, which do not count as
/// data, and `finish` renames them once all are complete.
class Parts {
 public:
  Parts(Disk& disk, std::string folder) : disk_(disk), folder_(std::move(folder)) {
    disk.make_folder(folder_);
    if (!(claim_ = disk.lock(folder_)) || std::ranges::any_of(disk.list(folder_), is_data))
      refuse_to_mix(folder_);
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    try {
      for (const std::string& name : drafts_) disk_.remove(draft_of(name));
    } catch (const Error& error) {
      spdlog::warn("{}", error.what());
    }
  }

  std::unique_ptr<Sink> create(std::string name) {
    return disk_.create(draft_of(drafts_.emplace_back(std::move(name))));
  }
  void finish() {
    for (; !drafts_.empty(); drafts_.pop_back()) {
      disk_.rename(draft_of(drafts_.back()), join_path(folder_, drafts_.back()));
    }
  }

 private:
  std::string draft_of(const std::string& name) const { return join_path(folder_, "." + name); }

  Disk& disk_;
  std::string folder_;
  std::shared_ptr<void> claim_;
  std::vector<std::string> drafts_;
};

/// Converts one file, and returns the number of records that it wrote.
uint64_t convert_file(const Host& host, const pb::Job& job, const pb::Task& file,
                      Converter& converter, BadRowLog& bad_rows) {
  TaskReader reader(host, job.input(), file, Labels::kRequired, kInOrder);
  const Format& format = find_format(job.input().format());
  uint64_t records = 0;
  for (Record record; const auto line = reader.next_record(); check_signals()) {
    const auto where = [&] { return LineLocator(host.disk).locate(reader.origin(), *line); };
    try {
      reader.parser().parse(line->text, record);
      require_weight(record, job.input().weight());
      if (format.has_labels && record.label.empty()) throw Error("the row has no label");
      if (format.has_labels) check_labels(format, record.label);
    } catch (const Error& error) {
      if (job.max_bad_rows() == 0) {
        if (records > 0) fail_on_row(where(), error.what());
        fail_on_first_row(host, job.input(), file, where(), error.what());
      }
      pb::BadRow row;
      row.set_error(fmt::format("{}: {}", where(), error.what()));
      row.set_text(reader.parser().text_of(line->text));
      bad_rows.add(row);
      continue;
    }
    try {
      converter.write(record, reader.text_bytes(*line));
    } catch (const Error& error) {
      throw Error("{}: {}", where(), error.what());
    }
    ++records;
  }
  return records;
}

void convert(const Arguments& arguments, const Host& host) {
  const std::string form = arguments.text("--to");
  const bool text = form == "multislot";
  if (!text && form != "recordio")
    throw UsageError("--to must be recordio or multislot, not {}", quote(form));
  if (text && (arguments.has("--compressor") || arguments.has("--chunk-records"))) {
    throw UsageError("--compressor and --chunk-records are for recordio only");
  }
  pb::Job asked = spooled(host.disk, arguments.job());
  asked.set_model(kUsualModel);
  pb::Job job = resolve_job(host, asked, {.fitting = Fitting::kColumns});
  // Two of MultiSlot's slots cannot have the same name.
  for (pb::Column& column : *job.mutable_input()->mutable_columns()) {
    if (text) column.clear_also_categorical();
  }
  if (find_format(job.input().format()).has_categories) log_columns(job.input());
  const Tasks files = whole_files(host, job.input(), job.train());
  if (text || job.input().has_feed()) {
    *job.mutable_input() = scanned_input(host, job, files);
  }
  const auto converter =
      text ? to_multislot(job.input())
           : to_recordio(job.input(), compressor_of(arguments),
                         arguments.count("--chunk-records", UINT32_MAX, 1, UINT32_MAX));
  const auto remote = RemoteFolder::at(host, job.output(), asked.input());
  if (remote) require_room_for_parts(*remote);
  std::optional<TempFolder> scratch;
  const std::string folder = remote ? scratch.emplace().path() : job.output();
  Parts parts(host.disk, folder);
  catch_signals();
  BadRowLog bad_rows(host.disk, job.max_bad_rows(), remote ? "" : folder);
  uint64_t records = 0;
  for (int i = 0; i < files.size(); ++i) {
    converter->begin_file(parts.create(fmt::format("part-{:05}{}", i, text ? "" : ".recordio")));
    records += convert_file(host, job, files[i], *converter, bad_rows);
    converter->end_file();
  }
  if (records == 0) throw Error("the input has no usable records");
  if (text) parts.create("data_feed.proto")->write(to_text(multislot_feed(job.input())));
  parts.finish();
  if (remote) upload_parts(*remote, folder);
  bad_rows.summarise();
  if (const Schema schema = schema_of(job.input()); !schema.classes.empty()) {
    spdlog::info("the labels are numbered from 0: {}", list_names(schema.classes, SIZE_MAX));
  }
  arguments.has("--json")
      ? print_json({{"records", records}, {"files", files.size()}, {"bad_rows", bad_rows.count()}})
      : print(fmt::format("wrote {} records to {}\n", with_commas(records), job.output()));
}

}  // namespace

Command convert_command() {
  return {
      "convert", "Convert data to RecordIO, which needs no parsing, or to MultiSlot",
      "troupe convert --data days/ --format criteo --to recordio --output days-packed",
      with_input_flags({
          {"--data", "PATH...", "The data to convert: files, folders or globs, or - for stdin",
           "train", true},
          {"--to", "FORM", "The format to write: recordio or multislot", "", true},
          {"--output", "DIR", "Write one file to this folder or URL for each input file", "output",
           true},
          {"--compressor", "NAME", "How to compress RecordIO: snappy (the default), gzip or none"},
          {"--chunk-records", "N", "The most records in a RecordIO chunk (default: 1 MiB of them)"},
          json_flag(),
      }),
      convert};
}

}  // namespace troupe::cli
