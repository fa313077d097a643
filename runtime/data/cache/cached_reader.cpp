#include "runtime/data/cache/cached_reader.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/base/parse_numbers.hpp"

namespace troupe {
namespace {

constexpr const char* kRecordsDataset = "troupe/records";

/// Returns the target size of a task's block number `index`, which grows from 512 bytes to 1 MiB.
/// The first blocks are small, so that a scan that needs only a few records reads only a few.
size_t size_of_block(int index) { return size_t{512} << std::min(2 * index, 11); }

pb::CacheSet setting(const std::string& key, std::string value) {
  pb::CacheSet request;
  request.set_dataset(kRecordsDataset);
  request.add_keys(key);
  request.add_values(std::move(value));
  return request;
}

bool parses(RowParser& parser, std::string_view row, bool any_label, Record& record) {
  try {
    parser.parse(row, record);
    return !record.lacks_weight && (any_label || parse_number<double>(record.label));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

CachedReader::CachedReader(const Host& host, const pb::Input& input, pb::Task task, std::string key,
                           Batching batching, std::stop_token stop)
    : host_(host),
      input_(input),
      task_(std::move(task)),
      key_(std::move(key)),
      stop_(std::move(stop)),
      packer_(input),
      windows_(batching),
      origin_{.path = task_.path(),
              .piped = !input.pipe().empty(),
              .description = packer_.description()} {}

std::string CachedReader::block_key(uint64_t hash) const {
  return fmt::format("{}/{:016x}", key_, hash);
}

pb::CacheGet CachedReader::get(Asked what, const std::string& key) {
  asked_ = what;
  pb::CacheGet request;
  request.set_dataset(kRecordsDataset);
  request.add_keys(key);
  return request;
}

CachedReader::Next CachedReader::next() {
  while (!fill_window() && !ended_) {
    if (missed_) {
      if (auto request = parse_block(); request && writes_) return std::move(*request);
    } else if (!found_) {
      return get(Asked::kTask, key_);
    } else if (given_ < found_->hashes_size()) {
      return get(Asked::kBlock, block_key(found_->hashes(given_)));
    } else {
      ended_ = true;
    }
  }
  return windows_.take(origin_, std::exchange(file_bytes_, 0));
}

void CachedReader::failed() {
  writes_ = false;
  answered({});
}

void CachedReader::answered(const pb::CacheValues& answer) {
  const Asked asked = std::exchange(asked_, Asked::kNothing);
  if (asked == Asked::kNothing) return;
  if (answer.values().empty()) {
    missed_ = true;
  } else if (asked == Asked::kTask) {
    missed_ = !found_.emplace().ParseFromString(answer.values(0)) ||
              found_->file_bytes_size() != found_->hashes_size();
  } else if (!(missed_ = stable_hash(answer.values(0)) != found_->hashes(given_))) {
    open_block(answer.values(0), found_->file_bytes(given_));
    ++given_;
  }
}

// After a miss in the middle of a task, the file is parsed from its start. The blocks that have
// already come from the cache are compared with the file's, but their records are not returned
// twice.
std::optional<pb::CacheSet> CachedReader::parse_block() {
  if (!file_)
    file_.emplace(host_, input_, task_, Labels::kRequired, kInOrder, stop_)
        .parser()
        .collect(&parsed_names_);
  const bool any_label =
      find_format(input_.format()).named_labels || input_.label_kind() == pb::Input::NONE;
  const size_t earlier_names = parsed_names_.text().size();
  pb::CachedBlock block;
  Record record;
  std::string packed;
  for (std::string& records = *block.mutable_records();
       records.size() < size_of_block(parsed_.hashes_size());) {
    const auto line = file_->next_record();
    if (!line) break;
    packed.clear();
    if (parses(file_->parser(), line->text, any_label, record)) {
      packer_.pack(record, file_->text_bytes(*line), false, packed);
    }
    append_number(records, line->number);
    append_sized(records, packed.empty() ? line->text : packed);
  }
  if (parsed_names_.text().size() > earlier_names)
    block.set_names(parsed_names_.text().substr(earlier_names));
  block.set_task_offset(file_->origin().task_offset);
  block.set_recordio(file_->origin().recordio);
  block.set_header(file_->origin().header);
  std::string bytes = block.SerializeAsString();
  const uint64_t hash = stable_hash(bytes);
  const bool was_given = parsed_.hashes_size() < given_;
  if (was_given && hash != found_->hashes(parsed_.hashes_size())) {
    throw Error(
        "{}: the cache lost some of this file's records, and reading the file again gave different "
        "ones",
        task_.path());
  }
  if ((ended_ = block.records().empty())) return setting(key_, parsed_.SerializeAsString());
  parsed_.add_hashes(hash);
  parsed_.add_file_bytes(file_->take_file_bytes());
  if (!was_given) open_block(bytes, *parsed_.file_bytes().rbegin());
  return setting(block_key(hash), std::move(bytes));
}

void CachedReader::open_block(std::string_view bytes, uint64_t file_bytes) {
  block_ = std::make_shared<pb::CachedBlock>();
  block_->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  unread_ = block_->records();
  if (collected_ != nullptr) collected_->add_all(block_->names());
  origin_.task_offset = block_->task_offset();
  origin_.recordio = block_->recordio();
  origin_.header = block_->header();
  file_bytes_ += file_bytes;
}

bool CachedReader::fill_window() {
  while (!unread_.empty()) {
    ByteCursor rest(unread_);
    const auto number = rest.number<uint64_t>();
    const std::string_view text = rest.sized();
    unread_ = rest.rest();
    if (windows_.add({text, number}, is_packed(text) ? text_bytes_of(text) : text.size(), block_)) {
      return true;
    }
  }
  return false;
}

}  // namespace troupe
