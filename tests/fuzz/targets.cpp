#include "tests/fuzz/targets.hpp"

#include <absl/strings/str_split.h>
#include <archive.h>
#include <archive_entry.h>

#include <cmath>

#include "runtime/base/little_endian.hpp"
#include "runtime/data/codecs/decompress.hpp"
#include "runtime/data/codecs/snappy_frames.hpp"
#include "runtime/data/codecs/text_encoding.hpp"
#include "runtime/data/formats/cell_row.hpp"
#include "runtime/data/formats/table_layout.hpp"
#include "runtime/data/input/read_batches.hpp"
#include "runtime/data/input/remote_files.hpp"
#include "runtime/http/request_reader.hpp"
#include "runtime/job/describe_input.hpp"
#include "runtime/job/learn_input.hpp"
#include "runtime/job/set_field.hpp"
#include "runtime/job/settle_syntax.hpp"
#include "runtime/job/stages/job_scan.hpp"
#include "runtime/job/text_format.hpp"
#include "runtime/kv/ip_config.hpp"
#include "runtime/kv/kv_journal.hpp"
#include "runtime/net/framing.hpp"
#include "runtime/params/remote/shard_server.hpp"
#include "runtime/serving/request_batcher.hpp"
#include "runtime/serving/v1_request.hpp"
#include "runtime/serving/v2_request.hpp"
#include "runtime/storage/partition_file.hpp"
#include "runtime/storage/saved_model.hpp"
#include "tests/fixtures/fake_host.hpp"

namespace troupe::test {
namespace {

void demand(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// Parses a copy of `row` in a buffer of exactly its size, so that a sanitizer sees a read past its
/// end, and checks that the record is well formed.
void parse_alone(RowParser& parser, std::string_view row) {
  const std::vector<char> copy(row.begin(), row.end());
  Record record;
  try {
    parser.parse({copy.data(), copy.size()}, record);
  } catch (const Error&) {
    return;
  }
  demand(record.ends.size() == parser.schema().id_slots.size(), "a slot is missing");
  demand(record.floats.size() + record.numbers.size() == parser.schema().floats_per_record(),
         "a float is missing");
  demand(record.weights.empty() || record.weights.size() == record.ids.size(),
         "a weight is missing");
  const auto is_finite = [](float value) { return std::isfinite(value); };
  demand(std::ranges::all_of(record.floats, is_finite) &&
             std::ranges::all_of(record.weights, is_finite),
         "a value is not finite");
}

/// Reads `bytes` as a data file, the way that `troupe train` and `troupe predict` would.
void read_rows(pb::Input input, const std::string& bytes) {
  FakeHost fake;
  fake.disk.files["f"] = bytes;
  pb::Job job;
  job.add_train("f");
  *job.mutable_input() = input.has_format() ? input : converted_input(fake.host, job);
  settle_syntax(fake.host, job);
  TrainingSample sample(fake.host, job);
  describe_input(fake.host, job, sample);
  warn_of_idle_ignore(fake.host, job, input.ignore());
  learn_input(job, sample);
  const Tasks tasks = split_into_tasks(fake.host, job.input(), job.train(), TaskSize::of(job));
  input = scanned_input(fake.host, job, tasks);
  for (const Labels labels : {Labels::kRequired, Labels::kIgnored}) {
    TaskReader reader(fake.host, input, tasks[0], labels, kInOrder);
    while (const auto line = reader.next_record()) parse_alone(reader.parser(), line->text);
    for_each_batch(fake.host, input, tasks, labels, BadRows::kList, [](const pb::Batch&) {});
  }
}

std::pair<const std::string, FuzzTarget> text_target(const std::string& format,
                                                     const std::string& sample,
                                                     const std::string& settings = "") {
  pb::Input input;
  parse_text(settings, "settings", input);
  input.set_format(format);
  return {format, {sample, [input](const std::string& bytes) { read_rows(input, bytes); }}};
}

/// Reads `bytes` as a file that may be packed, or in another encoding.
void read_packed(const std::string& bytes) {
  constexpr size_t kEnough = size_t{4} << 20;
  JoinedSource file(bytes);
  const bool is_plain = can_be_read_from_middle(file);
  const std::string text =
      as_utf8_lines(decompress(std::make_unique<JoinedSource>(bytes), "f", Headers::kSame), "f")
          ->read_up_to(kEnough);
  demand(!is_plain || text == bytes.substr(0, kEnough), "a plain file was changed");
}

/// Returns a target whose sample is a table that libarchive has packed, twice if `format` has
/// members.
FuzzTarget packed_target(int format, int filter) {
  constexpr std::string_view kTable = "label,city\n1,Oslo";
  std::string file(8192, 0);
  size_t size = 0;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> member(archive_entry_new(),
                                                                        archive_entry_free);
  archive_write_set_format(writer.get(), format);
  archive_write_add_filter(writer.get(), filter);
  archive_write_set_bytes_per_block(writer.get(), 0);
  archive_write_open_memory(writer.get(), file.data(), file.size(), &size);
  archive_entry_set_filetype(member.get(), AE_IFREG);
  archive_entry_set_size(member.get(), kTable.size());
  for (const char* name : {"days/1.csv", "days/2.csv"}) {
    archive_entry_set_pathname(member.get(), name);
    archive_write_header(writer.get(), member.get());
    archive_write_data(writer.get(), kTable.data(), kTable.size());
    if (format == ARCHIVE_FORMAT_RAW) break;
  }
  demand(archive_write_close(writer.get()) == ARCHIVE_OK && size > 0, "a sample was not packed");
  return {file.substr(0, size), read_packed};
}

// A checksum would reject nearly every fuzzed input. So the targets for RecordIO and for the
// journal also wrap the input in a frame whose checksum is correct.

void read_recordio(const std::string& bytes) {
  const auto try_to = [](const auto& read) {
    try {
      read();
    } catch (const Error&) {
      return;
    }
  };
  demand(unframe_snappy(frame_snappy(bytes), bytes.size()) == bytes, "Snappy has lost bytes");
  try_to([&] { unframe_snappy(frame_snappy("") + bytes, 1 << 20); });
  try_to([&] { unframe_snappystream(std::string("snappy\0", 7) + bytes, 1 << 20); });
  try_to([&] { read_rows({}, std::string(kRecordIoMagic) + bytes); });
  read_rows({}, encode_chunk(bytes, 2, Compressor::kNone));
}

std::string cell_rows_sample() {
  pb::TableLayout layout;
  layout.set_kind(pb::TableLayout::CELL_ROWS);
  for (const char* name : {"label", "price", "tags"}) layout.add_names(name);
  CellRowWriter row;
  row.add_bool(true);
  row.add_double(2.5);
  row.begin_list();
  row.add_text("a");
  row.end_list();
  std::string payload;
  append_sized(payload, pack_layout(layout));
  append_sized(payload, row.row());
  return payload;
}

void read_cell_rows(const std::string& bytes) {
  pb::Input input;
  input.set_format("csv");
  read_rows(input, encode_chunk(bytes, 2, Compressor::kNone));
}

std::string packed_sample() {
  pb::Input input;
  input.set_format("libsvm");
  std::string payload;
  for (const bool described : {true, false}) {
    std::string record;
    Record parsed;
    RowParser(input, Labels::kRequired).parse("1 7:1 9:2", parsed);
    RecordPacker(input).pack(parsed, 9, described, record);
    append_sized(payload, record);
  }
  return payload;
}

std::string journal_of(const std::string& body) {
  std::string file = "troupe journal";
  std::string head;
  append_number(file, kJournalVersion);
  append_number(head, static_cast<uint32_t>(body.size()));
  append_number(head, stable_hash(body));
  append_number(head, stable_hash(head));
  return file + head + body;
}

void read_stored(const std::string& bytes) {
  MemoryDisk disk;
  disk.files["m/rows"] = bytes;
  disk.files["m/__model__"] = "troupe model" + bytes;
  pb::SavedPartition partition;
  partition.set_file("rows");
  partition.set_bytes(bytes.size());
  try {
    bytes.size() % 2 == 0 ? read_partition(disk, "m", partition, [](const pb::RowChunk&) {})
                          : void(read_model(disk, "m"));
  } catch (const Error&) {
    pb::KvEntries ending;
    ending.add_entries()->set_snapshot_ends(true);
    const bool is_raw = !bytes.empty() && bytes[0] == 1;
    disk.files["kv/0000000000000001-1-1.journal"] =
        is_raw ? "troupe journal" + bytes : journal_of(bytes + ending.SerializeAsString());
    KvTables tables;
    const KvJournal journal(disk, "kv", 2, tables);
  }
}

std::string journal_sample() {
  pb::KvEntries entries;
  parse_text(R"(entries { make { name: "t" width: 2 rule: "add" } }
                entries { push { table: "t" client: 1 sequence: 1 ids: 7 values: [1, 2] } })",
             "sample", entries);
  return entries.SerializeAsString();
}

void read_http(const std::string& bytes) {
  const HttpLimits limits{.head_bytes = 256, .body_bytes = 256};
  RequestReader reader(limits);
  for (size_t at = 0; at < bytes.size();) {
    const std::span<char> room = reader.room();
    const size_t count = bytes.copy(room.data(), std::min(room.size(), 1 + at * at % 61), at);
    at += count;
    reader.add(count);
    RequestReader::Progress progress = reader.advance();
    for (; progress == RequestReader::Progress::kComplete; progress = reader.advance()) {
      demand(reader.request().body.size() <= limits.body_bytes, "a body is over its limit");
      reader.next();
    }
    if (progress == RequestReader::Progress::kFailed) return;
  }
}

void read_frames(const std::string& bytes) {
  FrameReader reader;
  const std::string all = bytes.starts_with('!') ? bytes.substr(1) : greeting() + bytes;
  for (size_t at = 0; at < all.size();) {
    const std::span<char> room = reader.room();
    const size_t count = all.copy(room.data(), std::min(room.size(), 1 + at % 7), at);
    at += count;
    if (reader.add(count)) return;
    demand(room.size() <= std::max(2 * at, FrameReader::kTrustedBytes), "a peer claims memory");
    while (const auto frame = reader.next()) {
      demand(all.find(std::string(frame->head).append(frame->payload.bytes())) < all.size(),
             "a frame is made up");
    }
  }
}

/// Serves a request that is written as the length of its head, the head and the payload.
void serve_push_pull(const std::string& bytes) {
  if (bytes.empty()) return;
  const std::string_view head = std::string_view(bytes).substr(1, static_cast<uint8_t>(bytes[0]));
  const std::string_view arrays = std::string_view(bytes).substr(1 + head.size());
  ShardRequest request;
  if (!request.head.ParseFromArray(head.data(), static_cast<int>(head.size()))) return;
  PayloadWriter payload;
  payload.append(std::span(arrays));
  request.payload = payload.finish();
  TableSpecs specs(2);
  for (pb::TableSpec& spec : specs) spec.set_width(2);
  specs[1].set_rows(1);
  StoreSettings settings{.placement = {.partitions = 2}};
  settings.optimizer.set_name("adagrad");
  ShardServer(std::make_shared<ParameterStore>(specs, settings)).serve(request);
}

std::string push_pull_sample() {
  pb::PushPull request;
  parse_text(R"(push { run { pass: 1 } tables { keys: 1 } tables {} }
                pull { run { pass: 1 index: 1 } tables { keys: 1 } tables {} })",
             "sample", request);
  const std::string head = request.SerializeAsString();
  return static_cast<char>(head.size()) + head + std::string(40, '1');
}

/// Takes the first line as a remote path, and the rest as the list command's output for it.
void read_listing(const std::string& bytes) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(bytes, absl::MaxSplits('\n', 1));
  parse_listing(parts.second, parts.first);
}

void read_ips(const std::string& bytes) {
  MemoryDisk disk;
  disk.files["f"] = bytes;
  read_ip_config(disk, "f");
}

/// Applies each line to a job as the KEY=VALUE of a --set flag.
void read_settings(const std::string& bytes) {
  pb::Job job;
  job.mutable_graph()->add_layer()->set_name("hidden");
  for (const absl::string_view line : absl::StrSplit(bytes, '\n')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(line, absl::MaxSplits('=', 1));
    set_field_from_text(job, parts.first, parts.second);
  }
}

/// Reads a request for a model of a table, and then for a model of lines. It is bad only if both
/// refuse it.
void batch_request(const std::function<void(RequestRows&)>& read) {
  const auto batch_for = [&](const char* settings) {
    pb::Input input;
    parse_text(settings, "settings", input);
    RequestBatcher batcher(input_for_requests(input));
    read(batcher.rows());
    size_t records = 0;
    batcher.for_each_batch([&](const pb::Batch& batch) {
      records += batch.records();
      demand(std::ranges::is_sorted(batch.ends()) &&
                 std::cmp_equal(*batch.ends().rbegin(), batch.ids_size()),
             "the slots do not cover the ids");
      demand(std::ranges::all_of(batch.floats(), [](float value) { return !std::isinf(value); }),
             "a value is infinite");
    });
    demand(records == batcher.rows().size(), "a row is lost");
  };
  try {
    batch_for(R"(format: "csv" cross: "city:tags" columns { name: "city" } columns { name: "tags" }
                 columns { name: "user.age" kind: NUMERIC } columns { name: "day" kind: TIME }
                 columns { name: "note" kind: TEXT })");
  } catch (const Error&) {
    batch_for(R"(format: "libsvm")");
  }
}

void read_predict_request(const std::string& bytes) {
  batch_request([&](RequestRows& rows) { read_v1_request(bytes, rows); });
}

/// The request's JSON ends at the first line break, and its binary tensors start there.
void read_infer_request(const std::string& bytes) {
  batch_request([&](RequestRows& rows) {
    read_v2_request(bytes, std::min(bytes.find('\n'), bytes.size()), rows);
  });
}

constexpr const char* kHttpSample =
    "POST /a%20b?c HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\nhi"
    "PUT http://a/b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nc\r\n0\r\nD: e\r\n\r\n"
    "HEAD / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n";
constexpr const char* kPredictSample =
    R"({"context":{"city":"Ly\u00f6n"},"top_k":3,"instances":[{"tags":["a",2,null],)"
    R"("user":{"age":4.5},"day":"2024-03-09","x":[{}]},{"line":"1 2:1","note":"a b"}]})";
constexpr const char* kColumnsSample =
    R"({"inputs":{"city":"Lyon","tags":[["a"],"b"],"user":{"age":[NaN,"3"]},"line":["1","0"]}})";

std::string infer_sample() {
  std::string body =
      R"({"id":"7","inputs":[{"name":"tags","shape":[2,2],"datatype":"INT8","data":[[1,2],[3,4]]},)"
      R"({"name":"user.age","shape":[2],"datatype":"FP16","parameters":{"binary_data_size":4}},)"
      R"({"name":"city","shape":[1],"datatype":"BYTES","parameters":{"binary_data_size":8}}],)"
      R"("outputs":[{"name":"predictions","parameters":{"binary_data":true}}]})"
      "\nABC";
  append_sized(body, "Lyon");
  return body;
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> targets{
      text_target("criteo",
                  "1\t5\t-1.5" + std::string(12, '\t') + "68fd1e64" + std::string(25, '\t') + "\n"),
      text_target("csv",
                  "label,w,city,n,when\r\n1,2,\"a \"\"b\"\"\nc|d\",3.0,2024-03-09 "
                  "14:05\n0,1,,NA,9/3/2024\n",
                  R"(weight: "w" list_separator: "|" keep: "city")"),
      {"csv_layouts",
       text_target("csv", "A title\n\n\"label\"\t\"a\"\n\"1\"\t1\t\"x\n\"2\"\t0\t\"y \\\" z\"\n")
           .second},
      {"csv_no_header", text_target("csv", "1::a  b::2.5\n0::\"c\"::3\n",
                                    R"(no_header: true label: "1" lowercase: true)")
                            .second},
      text_target("jsonl",
                  R"({"label":1,"user":{"id":7,"age":3.5},"tags":["a\u00e9",null,2],"x":[{}]})"
                  "\n"
                  R"({"tags":[],"label":false,"user":{"age":NaN}})",
                  R"(ignore: "x" keep: "tags")"),
      {"cell_rows", {cell_rows_sample(), read_cell_rows}},
      text_target("fasttext", "__label__a __label__c some words\n__label__b more\n"),
      text_target("libffm", "1 0:1:0.5 2:7:1\n0 2:8:1\n"),
      text_target("libsvm", "+1 qid:4 3:0.5 0:2 # first\n-1\n1,2 4:1\n",
                  R"(objective: "multiclass")"),
      text_target("multislot", "2 7 18446744073709551615 2 0.5 1 1 1\n0 0 1 0\n",
                  R"(feed { multi_slot_desc {
          slots { name: "a" type: "uint64" is_used: true } slots { name: "b" type: "float" is_used: true }
          slots { name: "label" type: "uint64" } } })"),
      text_target("ranking", "Caf\xc3\x89, a?\tyes \xe2\x80\x94it\tno\n",
                  "lowercase: true split_punctuation: true ngrams: 3 label_kind: NONE"),
      text_target("text", "some words\n" + std::string(8190, 'a') + " b c d\n", "label_kind: NONE"),
      text_target("triples", "new york\tin\tusa\na b c\n", "label_kind: NONE"),
      {"triples_csv",
       text_target("triples", "head,tail,relation\n\"a, \"\"b\"\"\",c,in\n", "label_kind: NONE")
           .second},
      text_target("slots", "click:1 d:0.5 d:1.5 7:12\nclick:0 7:3 7:-4 key:a\n",
                  R"(ignore: "key")"),
      text_target("vw", "1 2 0 'tag|a:2 x:0.5 y :3 | z\n-1 |b x\n", R"(keep: "tag")"),
      {"vw_classes",
       text_target("vw", "noun,verb |ab x |c city:paris\nverb | y\n", R"(ignore: "a")").second},
      {"bzip2", packed_target(ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_BZIP2)},
      {"tar", packed_target(ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_NONE)},
      {"xz", packed_target(ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_XZ)},
      {"zip", packed_target(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE)},
      {"utf16", {std::string("\xff\xfex\0\r\0\x3d\xd8\0\xde\r\0", 12), read_packed}},
      {"frames", {std::string("\2\0\0\0\3\0\0\0hiabc\0\0\0\0\0\0\0\0", 21), read_frames}},
      {"http", {kHttpSample, read_http}},
      {"ip_config", {"0 127.0.0.1 7000 2\n1 localhost 7002 2 # more\n", read_ips}},
      {"listing", {"far:day/*.gz\n12\t2019\tfar:day/a.gz\nfar:day/_SUCCESS\n", read_listing}},
      {"predict_request", {kPredictSample, read_predict_request}},
      {"predict_columns", {kColumnsSample, read_predict_request}},
      {"infer_request", {infer_sample(), read_infer_request}},
      {"push_pull", {push_pull_sample(), serve_push_pull}},
      {"recordio", {packed_sample(), read_recordio}},
      {"settings",
       {"graph.layer.hidden.fully_connected.width=8\ninput.classes=a,b\noptimizer.l2=0.5",
        read_settings}},
      {"stored", {journal_sample(), read_stored}}};
  return targets;
}

}  // namespace troupe::test
