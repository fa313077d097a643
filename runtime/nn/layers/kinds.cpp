#include "runtime/nn/layers/kinds.hpp"

#include "runtime/base/error.hpp"

namespace troupe {

void wire_by_kind(Wiring& wiring) {
  if (wiring.layer().has_label()) return wire_head(wiring);
  if (wiring.layer().has_loss_weight())
    throw Error("loss_weight applies only to a loss that has a label");
  // clang-format off
  switch (wiring.layer().kind_case()) {
    case pb::Layer::kEmbedding:           return wire_embedding(wiring);
    case pb::Layer::kPool:                return wire_pool(wiring);
    case pb::Layer::kFlatten:             return wire_flatten(wiring);
    case pb::Layer::kConcat:              return wire_concat(wiring);
    case pb::Layer::kAdd:
    case pb::Layer::kSubtract:
    case pb::Layer::kMultiply:
    case pb::Layer::kDivide:              return wire_arithmetic(wiring);
    case pb::Layer::kScale:               return wire_scale(wiring);
    case pb::Layer::kFullyConnected:      return wire_fully_connected(wiring);
    case pb::Layer::kActivation:          return wire_activation(wiring);
    case pb::Layer::kDot:
    case pb::Layer::kCosine:              return wire_similarity(wiring);
    case pb::Layer::kMatrixProduct:       return wire_matrix_product(wiring);
    case pb::Layer::kInteraction:         return wire_interaction(wiring);
    case pb::Layer::kDropout:             return wire_dropout(wiring);
    case pb::Layer::kConvolution:         return wire_convolution(wiring);
    case pb::Layer::kLstm:
    case pb::Layer::kGru:                 return wire_recurrent(wiring);
    case pb::Layer::kRepeat:              return wire_repeat(wiring);
    case pb::Layer::kSoftmax:             return wire_softmax(wiring);
    case pb::Layer::kLayerNorm:           return wire_layer_norm(wiring);
    case pb::Layer::kAttention:           return wire_attention(wiring);
    case pb::Layer::kPosition:            return wire_position(wiring);
    case pb::Layer::kNormalise:           return wire_normalise(wiring);
    case pb::Layer::kFieldInteraction:    return wire_field_interaction(wiring);
    case pb::Layer::kSigmoidCrossEntropy: return wire_sigmoid_cross_entropy(wiring);
    case pb::Layer::kSoftmaxCrossEntropy: return wire_softmax_cross_entropy(wiring);
    case pb::Layer::kSquaredError:        return wire_squared_error(wiring);
    case pb::Layer::kHinge:               return wire_hinge(wiring);
    case pb::Layer::kSampledLoss:         return wire_sampled_loss(wiring);
    case pb::Layer::kHierarchicalSigmoid: return wire_hierarchical_sigmoid(wiring);
    case pb::Layer::kSkipGram:            return wire_skip_gram(wiring);
    case pb::Layer::kTripleLoss:          return wire_triple_loss(wiring);
    case pb::Layer::kInBatchSoftmax:      return wire_in_batch_softmax(wiring);
    case pb::Layer::kCustom:              return wire_custom(wiring);
    case pb::Layer::KIND_NOT_SET:         break;
  }
  // clang-format on
  throw Error("it has no kind\n  give it one, such as fully_connected {{ width: 32 }}");
}

void require_parameters(const Matrix& input) {
  if (!input.wants_gradient)
    throw Error("no layer before it has parameters, so there is nothing to train");
}

void require_logits(const Matrix& input) {
  if (!input.is_probability) return;
  throw Error(
      "it needs logits, but its input has been through a sigmoid\n  remove the SIGMOID from "
      "the layer before it");
}

void require_single(const Matrix& input) {
  if (input.width != 1) throw Error("its input must have width 1, not {}", input.width);
}

}  // namespace troupe
