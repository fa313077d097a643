#include "runtime/storage/publication.hpp"

#include "runtime/base/hash.hpp"
#include "runtime/base/little_endian.hpp"
#include "runtime/storage/draft_file.hpp"

namespace troupe {
namespace {

/// The file starts with this text. After it come the version in four bytes, the message's checksum
/// in eight, and the message.
constexpr std::string_view kPublicationMagic = "troupe published";
constexpr uint32_t kPublicationVersion = 1;
constexpr std::string_view kDictionaryPrefix = "published-dictionary-";

std::string dictionary_name(uint64_t checksum) {
  return fmt::format("{}{:016x}", kDictionaryPrefix, checksum);
}

void write_whole(Disk& disk, const std::string& state, const std::string& path,
                 std::string_view bytes) {
  DraftFile(disk, publication_path(state) + ".draft").write_as(path, bytes);
}

void write_publication(Disk& disk, const std::string& state, const pb::Publication& publication) {
  const std::string message = publication.SerializeAsString();
  std::string bytes(kPublicationMagic);
  append_number(bytes, kPublicationVersion);
  append_number(bytes, stable_hash(message));
  write_whole(disk, state, publication_path(state), bytes + message);
  for (const std::string& name : disk.list(state)) {
    if (name.starts_with(kDictionaryPrefix) && name != dictionary_name(publication.dictionary()))
      disk.remove(join_path(state, name));
  }
}

void parse_published(const std::string& path, std::string_view bytes, uint64_t checksum,
                     google::protobuf::MessageLite& message) {
  if (stable_hash(bytes) != checksum ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Error(
        "{}: the file is damaged: its checksum is wrong\n  remove it, and the job's next "
        "checkpoint writes it again",
        path);
  }
}

}  // namespace

std::string publication_path(const std::string& state) { return join_path(state, "published"); }

void publish_checkpoint(Disk& disk, const std::string& state, pb::Job job, pb::TableFiles tables) {
  pb::Publication publication;
  if (job.has_dictionary()) {
    const std::string bytes = job.dictionary().SerializeAsString();
    publication.set_dictionary(stable_hash(bytes));
    const std::string path = join_path(state, dictionary_name(publication.dictionary()));
    if (!disk.info(path)) write_whole(disk, state, path, bytes);
    job.clear_dictionary();
  }
  *publication.mutable_job() = std::move(job);
  *publication.mutable_tables() = std::move(tables);
  write_publication(disk, state, publication);
}

void publish_end(Disk& disk, const std::string& state, const std::string& digest) {
  pb::Publication publication;
  publication.set_final_digest(digest);
  write_publication(disk, state, publication);
}

pb::Publication read_publication(Disk& disk, const std::string& state) {
  const std::string path = publication_path(state);
  const std::string bytes = read_small_file(disk, path, 1024);
  if (bytes.size() < kPublicationMagic.size() + 4 + 8 || !bytes.starts_with(kPublicationMagic))
    throw Error("{}: the file is damaged, or troupe did not write it", path);
  ByteCursor cursor(bytes);
  cursor.take(kPublicationMagic.size());
  if (const auto version = cursor.number<uint32_t>(); version != kPublicationVersion) {
    throw Error(
        "{}: the file has format version {}, and this troupe reads up to {}\n  upgrade troupe",
        path, version, kPublicationVersion);
  }
  const auto checksum = cursor.number<uint64_t>();
  pb::Publication publication;
  parse_published(path, cursor.rest(), checksum, publication);
  return publication;
}

pb::Dictionary read_published_dictionary(Disk& disk, const std::string& state, uint64_t checksum) {
  const std::string path = join_path(state, dictionary_name(checksum));
  pb::Dictionary dictionary;
  parse_published(path, read_small_file(disk, path, 1024), checksum, dictionary);
  return dictionary;
}

}  // namespace troupe
