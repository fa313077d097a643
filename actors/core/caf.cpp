#include "actors/core/caf.hpp"

#include <optional>

namespace troupe {
namespace {

/// The CAF error category for refusals whose ErrorCode has no counterpart among CAF's own codes.
constexpr caf::atom_value kRefusalCategory = caf::atom("troupe");

/// Returns the code that `to_error` put into `error`, or nothing for any other error.
std::optional<ErrorCode> code_of(const caf::error& error) {
  if (error == caf::sec::runtime_error) return ErrorCode::kOther;
  if (error == caf::sec::incompatible_versions) return ErrorCode::kPermanent;
  if (error && error.category() == kRefusalCategory) return ErrorCode{error.code()};
  return std::nullopt;
}

}  // namespace

caf::error to_error(Refusal refusal) {
  if (refusal.code == ErrorCode::kOther || refusal.code == ErrorCode::kPermanent) {
    return to_error(std::move(refusal.message), refusal.code == ErrorCode::kPermanent);
  }
  return {static_cast<uint8_t>(refusal.code), kRefusalCategory,
          caf::make_message(std::move(refusal.message))};
}

caf::error to_error(std::string message, bool permanent) {
  return make_error(permanent ? caf::sec::incompatible_versions : caf::sec::runtime_error,
                    std::move(message));
}

Refusal to_refusal(const caf::actor_system& system, const caf::error& error) {
  if (error == caf::sec::request_receiver_down) return role_is_down();
  const std::optional<ErrorCode> code = code_of(error);
  if (!code || !error.context().match_elements<std::string>()) return {system.render(error)};
  return {error.context().get_as<std::string>(0), *code};
}

}  // namespace troupe
