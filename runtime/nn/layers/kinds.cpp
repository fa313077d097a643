#include "runtime/nn/layers/kinds.hpp"

#include "runtime/error.hpp"

namespace troupe {

void wire_by_kind(Wiring& wiring) {
  // clang-format off
  switch (wiring.layer().kind_case()) {
    case pb::Layer::kEmbedding:           return wire_embedding(wiring);
    case pb::Layer::kPool:                return wire_pool(wiring);
    case pb::Layer::kConcat:              return wire_concat(wiring);
    case pb::Layer::kAdd:                 return wire_add(wiring);
    case pb::Layer::kFullyConnected:      return wire_fully_connected(wiring);
    case pb::Layer::kActivation:          return wire_activation(wiring);
    case pb::Layer::kSigmoidCrossEntropy: return wire_sigmoid_cross_entropy(wiring);
    case pb::Layer::kSoftmaxCrossEntropy: return wire_softmax_cross_entropy(wiring);
    case pb::Layer::KIND_NOT_SET:         break;
  }
  // clang-format on
  throw Error("it has no kind, such as fully_connected {{ width: 32 }}");
}

}  // namespace troupe
