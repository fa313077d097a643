#pragma once

#include "runtime/data/stream/stream_source.hpp"

namespace troupe {

/// Returns the source of a job whose `train` is one kafka:// URL. It takes each partition from the
/// offset in its mark, or from its earliest offset if it has no mark. It connects when it is first
/// polled.
std::unique_ptr<StreamSource> make_kafka_source(const Host& host, const pb::Job& job,
                                                const std::vector<pb::StreamMark>& marks);

}  // namespace troupe
