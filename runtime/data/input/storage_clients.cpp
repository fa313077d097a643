#include "runtime/data/input/storage_clients.hpp"

#include <absl/strings/str_split.h>

#include <array>

#include "runtime/base/registry.hpp"
#include "runtime/base/tokens.hpp"
#include "runtime/data/input/urls.hpp"

namespace troupe {
namespace {

// rclone exits with 3 or 4 for a missing folder or file, but has no status for an unknown remote.
constexpr StorageClient kRclone{
    .name = "rclone",
    .list = R"sh(
list() { rclone lsf -R --files-only --separator $'\t' --format "$1" -- "$TROUPE_FILE"; }
about=$(rclone lsjson --stat -- "$TROUPE_FILE") || exit
if [[ $about == *'"IsDir": true'* ]]; then
  [[ $TROUPE_FILE == *[:/] ]] || TROUPE_FILE+=/
  list stp | awk -F '\t' '{ print $1 "\t" $2 "\t" ENVIRON["TROUPE_FILE"] $3 }'
else
  list st | awk '{ print $0 "\t" ENVIRON["TROUPE_FILE"] }'
fi)sh",
    .read = R"(rclone cat -- "$TROUPE_FILE")",
    .list_prefix = R"sh(
start=${TROUPE_FILE##*[:/]}; TROUPE_FILE=${TROUPE_FILE%"$start"}
rclone lsf -R --files-only --separator $'\t' --format stp \
  --include "/$start*" --include "/$start*/**" -- "$TROUPE_FILE" |
  awk -F '\t' '{ print $1 "\t" $2 "\t" ENVIRON["TROUPE_FILE"] $3 }')sh",
    .read_from = R"(rclone cat --offset "$TROUPE_OFFSET" -- "$TROUPE_FILE")",
    .is_missing = R"sh(
[[ $TROUPE_STATUS == [34] ]] && exit
[[ $TROUPE_FILE =~ ^[[:alnum:]_.-]+: ]] && remotes=$(rclone listremotes) &&
  ! grep -qixF -- "${BASH_REMATCH[0]}" <<<"$remotes")sh",
    .write = R"(rclone copyto --ignore-times -- "$TROUPE_LOCAL" "$TROUPE_FILE")",
    .remove = R"sh(rclone deletefile -- "$TROUPE_FILE" || [[ $? == [34] ]])sh"};

// hadoop has one exit status for every failure. So a path counts as missing if the root of its file
// system answers both before and after the path does not.
constexpr StorageClient kHadoop{.name = "hadoop",
                                .schemes = "hdfs viewfs webhdfs swebhdfs s3a abfs abfss wasb wasbs",
                                .list = R"sh(
hadoop fs -ls -R "$TROUPE_FILE" | awk '/^-/ {
  path = $0; for (i = 0; i < 7; ++i) sub(/^[^ ]+ +/, "", path)
  print $5 "\t" $6 " " $7 "\t" path }')sh",
                                .read = R"(hadoop fs -cat "$TROUPE_FILE")",
                                .list_prefix = R"sh(
hadoop fs -ls -R "$TROUPE_FILE*" | awk '/^-/ {
  path = $0; for (i = 0; i < 7; ++i) sub(/^[^ ]+ +/, "", path)
  print $5 "\t" $6 " " $7 "\t" path }')sh",
                                .is_missing = R"sh(
[[ $TROUPE_FILE =~ ^[[:alnum:]]+://[^/]* ]]; root=${BASH_REMATCH[0]}/
hadoop fs -test -d "$root" && ! hadoop fs -test -e "$TROUPE_FILE" && hadoop fs -test -d "$root")sh",
                                .write = R"(hadoop fs -mkdir -p "${TROUPE_FILE%/*}/" && )"
                                         R"(hadoop fs -put -f - "$TROUPE_FILE" <"$TROUPE_LOCAL")",
                                .remove = R"(hadoop fs -rm -f "$TROUPE_FILE")"};

// `aws s3 ls` exits with 1 if nothing matches, and with 252 or more if it fails.
constexpr StorageClient kS3{
    .name = "s3",
    .schemes = "s3",
    .list = R"sh(
aws s3 ls --recursive "$TROUPE_FILE" | awk '{
  key = $0; for (i = 0; i < 2; ++i) sub(/^[^ ]+ +/, "", key); sub(/^[0-9]+ /, "", key)
  wanted = ENVIRON["TROUPE_FILE"]; sub(/\/$/, "", wanted); split(wanted, parts, "/")
  path = "s3://" parts[3] "/" key
  if (index(path "/", wanted "/") == 1) print $3 "\t" $1 " " $2 "\t" path }')sh",
    .read = R"(aws s3 cp "$TROUPE_FILE" -)",
    .list_prefix = R"sh(
aws s3 ls --recursive "$TROUPE_FILE" | awk '{
  key = $0; for (i = 0; i < 2; ++i) sub(/^[^ ]+ +/, "", key); sub(/^[0-9]+ /, "", key)
  split(ENVIRON["TROUPE_FILE"], parts, "/")
  print $3 "\t" $1 " " $2 "\ts3://" parts[3] "/" key }')sh",
    .read_from = R"sh(
object=${TROUPE_FILE#s3://}
aws s3api get-object --bucket="${object%%/*}" --key="${object#*/}" \
  --range "bytes=$TROUPE_OFFSET-" /dev/fd/3 3>&1 >/dev/null)sh",
    .is_missing = "((TROUPE_STATUS == 1))",
    .write = R"(aws s3 cp "$TROUPE_LOCAL" "$TROUPE_FILE" --only-show-errors)",
    .remove = R"(aws s3 rm "$TROUPE_FILE")"};

constexpr std::array kStorageClients{&kRclone, &kHadoop, &kS3};

}  // namespace

std::string storage_names() { return names_in(kStorageClients); }

void complete_storage(pb::Storage& storage) {
  if (storage.has_name()) {
    const StorageClient& client = find_client(storage.name());
    if (!storage.has_list_command()) storage.set_list_command(std::string(trim(client.list)));
    if (!storage.has_read_command()) storage.set_read_command(std::string(client.read));
  }
  if (storage.list_command().empty() || storage.read_command().empty()) {
    throw UsageError(
        "remote storage needs both --list-command and --read-command\n  pass both, or name a "
        "built-in pair with --storage");
  }
}

const StorageClient& find_client(const std::string& name) {
  return find_by_name(kStorageClients, name, "storage");
}

const StorageClient* client_of_scheme(const std::string& scheme) {
  for (const StorageClient* client : kStorageClients) {
    const std::vector<std::string> schemes =
        absl::StrSplit(std::string(client->schemes), ' ', absl::SkipEmpty());
    if (std::ranges::count(schemes, scheme) > 0) return client;
  }
  return nullptr;
}

const StorageClient& client_for_url(const std::string& url) {
  const std::string scheme = scheme_of(url);
  if (const StorageClient* client = client_of_scheme(scheme)) return *client;
  throw UsageError(
      "{}: troupe knows no client for {}:// URLs\n  pass --storage with one of {}, or pass "
      "--list-command and --read-command",
      url, scheme, storage_names());
}

const StorageClient* client_of_command(std::string_view command) {
  for (const StorageClient* client : kStorageClients) {
    if (command == trim(client->list) || command == client->read) return client;
  }
  return nullptr;
}

StorageFault fault_of(const CommandFailure& failure) {
  // These are error codes of the S3 protocol, which every client passes on as they are.
  const auto has_code = [&](std::initializer_list<const char*> codes) {
    return std::ranges::any_of(
        codes, [&](const char* code) { return failure.errors.find(code) != std::string::npos; });
  };
  if (has_code({"NoSuchBucket", "NoSuchKey"})) return StorageFault::kNotFound;
  // Bash exits with 126 or 127 if it cannot run a program. aws exits with 252 for a wrong argument,
  // and with 253 if it has no credentials.
  constexpr std::array kStatusesOfMistakes{126, 127, 252, 253};
  const bool is_mistake = std::ranges::count(kStatusesOfMistakes, failure.status) > 0 ||
                          has_code({"AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"});
  return is_mistake ? StorageFault::kMistake : StorageFault::kOutage;
}

}  // namespace troupe
