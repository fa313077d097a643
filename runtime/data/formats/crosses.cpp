#include "runtime/data/formats/crosses.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "runtime/base/error.hpp"

namespace troupe {
namespace {

class CrossingParser final : public Parser {
 public:
  CrossingParser(std::unique_ptr<Parser> parser, const pb::Input& input)
      : Parser(input), parser_(std::move(parser)) {
    schema_ = parser_->schema();
    // Until the slots are known, the parser is used only to read a sample.
    if (schema_.id_slots.empty() && schema_.float_slots.empty()) return;
    const std::vector<std::string>& own = parser_->schema().id_slots;
    for (const std::string& name : input.cross()) {
      Cross& cross = crosses_.emplace_back(Cross{name});
      for (const std::string& part : parts_of_cross(name)) {
        const auto slot = std::ranges::find(own, part);
        if (slot == own.end()) {
          throw UsageError("--cross {}: there is no id slot {}\n  the id slots in use are {}", name,
                           quote(part), list_names(own, 20));
        }
        cross.slots.push_back(static_cast<size_t>(slot - own.begin()));
      }
      schema_.id_slots.push_back(name);
    }
  }

  bool holds_record(std::string_view line) const override { return parser_->holds_record(line); }
  void read_header(std::string_view line) override { parser_->read_header(line); }
  bool goes_on(std::string_view line) const override { return parser_->goes_on(line); }

  void parse(std::string_view line, Record& record) override {
    parser_->collect(names_);
    parser_->parse(line, record);
    for (const Cross& cross : crosses_) {
      crosser_.begin(cross.name);
      for (size_t last = SIZE_MAX; const size_t slot : cross.slots) {
        places_.resize(record.ids_in(slot).size());
        std::iota(places_.begin(), places_.end(), slot == 0 ? 0 : record.ends[slot - 1]);
        crosser_.add_part(record, places_, std::exchange(last, slot) == slot);
      }
      crosser_.append_to(record);
      record.end_slot();
    }
  }

 private:
  struct Cross {
    std::string name;
    std::vector<size_t> slots = {};
  };

  std::unique_ptr<Parser> parser_;
  std::vector<Cross> crosses_;
  IdCrosser crosser_;
  std::vector<uint32_t> places_;
};

}  // namespace

std::vector<std::string> parts_of_cross(const std::string& cross) {
  constexpr size_t kMaxParts = 8;
  std::vector<std::string> parts = absl::StrSplit(cross, ':');
  if (parts.size() >= 2 && parts.size() <= kMaxParts) return parts;
  throw UsageError(
      "--cross {}: a cross has from 2 to {} names with colons between\n  write several crosses "
      "with "
      "spaces between, as in --cross date:origin date:origin:hour",
      quote(cross), kMaxParts);
}

std::vector<std::string> namespaces_of_cross(const std::string& cross) {
  if (cross.find(':') < cross.size() || cross.size() > 3) return parts_of_cross(cross);
  return parts_of_cross(fmt::to_string(fmt::join(cross, ":")));
}

void require_small_cross(const std::string& cross, size_t features) {
  constexpr size_t kMaxFeatures = 1 << 20;
  if (features <= kMaxFeatures) return;
  throw Error("the cross {} gives the row more than {} features", quote(cross), kMaxFeatures);
}

void IdCrosser::begin(const std::string& cross) {
  cross_ = &cross;
  features_.assign({{stable_hash(cross), 1, 0}});
}

void IdCrosser::add_part(const Record& record, std::span<const uint32_t> places,
                         bool repeats_last) {
  require_small_cross(*cross_, features_.size() * places.size());
  longer_.clear();
  for (const Feature& feature : features_) {
    for (size_t i = repeats_last ? feature.last : 0; i < places.size(); ++i) {
      const uint64_t id = record.ids[places[i]];
      const float weight =
          feature.weight * (record.weights.empty() ? 1 : record.weights[places[i]]);
      if (!std::isfinite(weight))
        throw Error("the values in the cross {} are too large to multiply", quote(*cross_));
      // Saved models store these ids, so the formulas must never change. The second does not depend
      // on the order in which a part's features are written.
      const uint64_t crossed = repeats_last ? feature.id + mix(id) : mix(feature.id) + mix(id);
      longer_.push_back({crossed, weight, i});
    }
  }
  features_.swap(longer_);
}

void IdCrosser::append_to(Record& record) const {
  const bool has_weights = !record.weights.empty();
  for (const Feature& feature : features_) {
    record.ids.push_back(feature.id);
    if (has_weights) record.weights.push_back(feature.weight);
  }
}

std::unique_ptr<Parser> with_crossed_slots(std::unique_ptr<Parser> parser, const pb::Input& input) {
  return std::make_unique<CrossingParser>(std::move(parser), input);
}

}  // namespace troupe
