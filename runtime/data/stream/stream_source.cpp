#include "runtime/data/stream/stream_source.hpp"

#include "runtime/data/kafka/kafka.hpp"
#include "runtime/data/stream/folder_source.hpp"
#include "runtime/data/stream/kafka_source.hpp"

namespace troupe {

std::unique_ptr<StreamSource> make_stream_source(const Host& host, const pb::Job& job,
                                                 const std::string& state,
                                                 std::vector<pb::StreamMark> marks) {
  if (!job.train().empty() && is_kafka_url(job.train(0)))
    return make_kafka_source(host, job, marks);
  return std::make_unique<FolderSource>(host, job, state, std::move(marks));
}

}  // namespace troupe
