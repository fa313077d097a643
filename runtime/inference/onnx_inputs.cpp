#include "runtime/inference/onnx_inputs.hpp"

#include <fmt/format.h>

#include <bit>
#include <cfloat>
#include <numeric>

#include "runtime/data/formats/feature_scaler.hpp"
#include "runtime/nn/layers/kinds.hpp"

namespace troupe {
namespace {

OnnxGraph::Shape counting_to(size_t count) {
  OnnxGraph::Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::string as_lines(const std::vector<std::string>& names) {
  return fmt::to_string(fmt::join(names, "\n"));
}

}  // namespace

OnnxInputs::OnnxInputs(const pb::Input& input, OnnxGraph& graph)
    : schema_(schema_of(input)), graph_(graph) {
  if (!schema_.id_slots.empty()) {
    const OnnxGraph::Dimensions lists{"records", std::to_string(schema_.id_slots.size()), "ids"};
    graph_.add_input("ids", onnx::TensorProto::INT64, lists);
    graph_.add_input("weights", onnx::TensorProto::FLOAT, lists);
    ids_ = {"ids", "weights"};
    per_record_ = graph_.sum(graph_.node("Sign", {"weights"}), {1, 2});
    if (input.value_divisor() > 0) scale_values(input);
  }
  graph_.add_property("id_slots", as_lines(schema_.id_slots));
  declare_floats(input);
  graph_.add_property("lowercase", fmt::to_string(input.lowercase()));
  graph_.add_property("split_punctuation", fmt::to_string(input.split_punctuation()));
  graph_.add_property("ngrams", fmt::to_string(input.ngrams()));
  graph_.add_property("classes", as_lines(schema_.classes));
  std::vector<std::string> text;
  for (const pb::Column& column : input.columns()) {
    if (column.kind() == pb::Column::TEXT) text.push_back(column.name());
  }
  if (!text.empty()) graph_.add_property("text_slots", as_lines(text));
  if (schema_.item_slot) graph_.add_property("item_slot", schema_.id_slots[*schema_.item_slot]);
  if (schema_.history_slot)
    graph_.add_property("history_slot", schema_.id_slots[*schema_.history_slot]);
  const auto add_list = [&](const char* key, const auto& names) {
    if (!names.empty()) graph_.add_property(key, as_lines({names.begin(), names.end()}));
  };
  add_list("crosses", input.cross());
  add_list("labels", input.labels());
}

void OnnxInputs::declare_floats(const pb::Input& input) {
  // The input `floats` has only the slots that a caller can compute from one cell's number.
  const bool is_scaled = !schema_.float_slots.empty() && schema_.scale_of(0) != nullptr;
  std::vector<std::string> all;
  std::vector<std::string> names;
  std::vector<size_t> given;
  for (const FloatSlot& slot : schema_.float_slots) {
    const auto column = std::ranges::find(input.columns(), slot.name, &pb::Column::name);
    if (!is_scaled || (column != input.columns().end() && column->kind() == pb::Column::NUMERIC)) {
      names.push_back(slot.name);
      given.push_back(all.size());
    }
    all.push_back(slot.name);
  }
  graph_.add_property("float_slots", as_lines(names));
  if (!names.empty()) {
    graph_.add_input(
        "floats", onnx::TensorProto::FLOAT,
        {"records", std::to_string(is_scaled ? names.size() : schema_.floats_per_record())});
    floats_ = "floats";
    if (per_record_.empty()) per_record_ = graph_.sum("floats", {1});
  }
  if (!is_scaled) return;
  graph_.add_property("number_slots", as_lines(all));
  standardise_numbers(given);
}

void OnnxInputs::standardise_numbers(const std::vector<size_t>& given) {
  const size_t count = schema_.float_slots.size();
  std::vector<double> centres;
  std::vector<double> spreads;
  for (const FloatSlot& slot : schema_.float_slots) {
    centres.push_back(slot.scale.value().centre);
    spreads.push_back(slot.scale.value().spread);
  }
  const auto standard = [&](const std::string& numbers) {
    return graph_.as_floats(graph_.node(
        "Div", {graph_.node("Sub", {numbers, graph_.doubles(centres)}), graph_.doubles(spreads)}));
  };
  // An infinite number means "take it from `floats`". A slot that `floats` lacks is missing.
  std::vector<double> otherwise(count, NAN);
  std::vector<size_t> sources(count, 0);
  for (size_t i = 0; const size_t slot : given) {
    otherwise[slot] = INFINITY;
    sources[slot] = i++;
  }
  graph_.add_optional_input("numbers", otherwise);
  std::string values = standard("numbers");
  if (!given.empty()) {
    const std::string logarithms =
        graph_.node("Cast", {graph_.pick("floats", sources)}, {{"to", onnx::TensorProto::DOUBLE}});
    const std::string sizes = graph_.node(
        "Sub",
        {graph_.node("Exp", {graph_.node("Abs", {logarithms})}), graph_.doubles(std::array{1.0})});
    values = graph_.node(
        "Where",
        {graph_.node("IsInf", {"numbers"}),
         standard(graph_.node("Mul", {graph_.node("Sign", {logarithms}), sizes})), values});
  } else if (!per_record_.empty()) {
    values = graph_.node("Add", {values, zeros(1)});
  }
  missing_ = graph_.node("IsNaN", {values});
  floats_ = squash(graph_.node("Where", {missing_, graph_.scalar(0), values}));
  if (per_record_.empty()) per_record_ = graph_.sum(floats_, {1});
}

void OnnxInputs::scale_values(const pb::Input& input) {
  // Scale 0 is for the ids that have none of their own.
  std::vector<NumberScale> scales(1);
  OnnxGraph::Shape ids;
  OnnxGraph::Shape ids_of_ranges{0};
  std::vector<float> first_ranges{0};
  for (const pb::Distribution& values : input.values()) {
    ids.push_back(std::bit_cast<int64_t>(values.id()));
    first_ranges.push_back(static_cast<float>(ids_of_ranges.size()));
    scales.emplace_back(values);
    for (uint32_t range = 0; range < scales.back().ranges; ++range)
      ids_of_ranges.push_back(std::bit_cast<int64_t>(id_of_range(values.id(), range)));
  }
  scales[0].spread = input.value_divisor();
  const std::string which = graph_.find("ids", ids);
  const std::string present = graph_.node("Sign", {graph_.node("Abs", {"weights"})});
  const std::string has_scale =
      graph_.node("Mul", {graph_.node("Sign", {graph_.as_floats(which)}), present});
  const std::string centred =
      graph_.node("Sub", {"weights", property(scales, which, &NumberScale::centre)});
  const std::string standard =
      squash(graph_.node("Div", {centred, property(scales, which, &NumberScale::spread)}));
  const std::string stays_one =
      graph_.node("And", {graph_.with("Equal", "weights", 1), graph_.with("Equal", has_scale, 0)});
  const std::string weights =
      graph_.node("Where", {stays_one, "weights", graph_.node("Mul", {standard, present})});

  const std::string first =
      graph_.node("Gather", {graph_.floats(first_ranges, {std::ssize(first_ranges)}), which});
  const std::string place =
      graph_.node("Add", {first, ranges(positions(standard, scales, which), scales, which)});
  const std::string more_ids =
      graph_.node("Gather", {graph_.integers(ids_of_ranges), graph_.as_integers(place)});
  ids_ = {graph_.node("Concat", {"ids", more_ids}, {{"axis", 2}}),
          graph_.node("Concat", {weights, has_scale}, {{"axis", 2}})};
}

std::string OnnxInputs::squash(const std::string& values) {
  const std::string sizes = graph_.with("Min", graph_.node("Abs", {values}), 1e30F);
  const std::string excess = graph_.with("Max", graph_.with("Sub", sizes, kLinearSpreads), 0);
  const std::string squashed =
      graph_.node("Add", {graph_.with("Min", sizes, kLinearSpreads),
                          graph_.node("Log", {graph_.with("Add", excess, 1)})});
  return graph_.node("Mul", {graph_.node("Sign", {values}), squashed});
}

template <class Of>
std::string OnnxInputs::property(const std::vector<NumberScale>& scales, const std::string& which,
                                 Of of) {
  std::vector<float> values(scales.size());
  std::ranges::transform(scales, values.begin(), [&](const NumberScale& scale) {
    return static_cast<float>(std::invoke(of, scale));
  });
  return graph_.node("Gather", {graph_.floats(values, {std::ssize(values)}), which});
}

// A position is the sum, over the stretches between knots, of the fraction that the value has
// passed.
std::string OnnxInputs::positions(const std::string& values, const std::vector<NumberScale>& scales,
                                  const std::string& which) {
  size_t stretches = 1;
  for (const NumberScale& scale : scales) stretches = std::max(stretches, scale.knots.size() - 1);
  std::vector<float> starts(scales.size() * stretches, FLT_MAX);
  std::vector<float> lengths(starts.size(), 1);
  for (size_t row = 0; row < scales.size(); ++row) {
    const std::vector<float>& knots = scales[row].knots;
    for (size_t i = 0; i + 1 < knots.size(); ++i) {
      starts[row * stretches + i] = knots[i];
      lengths[row * stretches + i] = knots[i + 1] - knots[i];
    }
  }
  const auto own = [&](const std::vector<float>& all) {
    return graph_.node(
        "Gather",
        {graph_.floats(all, {std::ssize(scales), static_cast<int64_t>(stretches)}), which});
  };
  const std::string passed = graph_.node(
      "Div", {graph_.node("Sub", {graph_.unsqueeze(values, -1), own(starts)}), own(lengths)});
  return graph_.sum(graph_.node("Clip", {passed, graph_.scalar(0), graph_.scalar(1)}), {-1});
}

std::string OnnxInputs::ranges(const std::string& positions, const std::vector<NumberScale>& scales,
                               const std::string& which) {
  const std::string knot =
      graph_.node("Floor", {graph_.with("Add", positions, NumberScale::kToNextKnot)});
  // The half keeps the quotient clear of a whole number, whichever way it is rounded.
  const std::string scaled = graph_.with(
      "Add", graph_.node("Mul", {knot, property(scales, which, &NumberScale::ranges)}), 0.5F);
  const std::string knots =
      property(scales, which, [](const NumberScale& scale) { return scale.knots.size(); });
  return graph_.node("Floor", {graph_.node("Div", {scaled, knots})});
}

// With no learned scale, a bucket is the top 11 bits of a float. Apart from the sign, that equals
// the number of buckets' lower edges that the float's magnitude has reached.
std::string OnnxInputs::float_buckets(const std::vector<size_t>& columns) {
  std::vector<float> edges;
  for (uint32_t bucket = 1; bucket < 1020; ++bucket)
    edges.push_back(std::max(std::bit_cast<float>(bucket << 21), FLT_MIN));
  const std::string values = graph_.unsqueeze(graph_.pick(floats_, columns), 2);
  const std::string reached = graph_.node(
      "GreaterOrEqual", {graph_.node("Abs", {values}), graph_.floats(edges, {std::ssize(edges)})});
  const std::string sign =
      graph_.with("Mul", graph_.as_floats(graph_.with("LessOrEqual", values, -FLT_MIN)), 1024);
  return graph_.node("Add", {graph_.sum(graph_.as_floats(reached), {2}, true), sign});
}

OnnxInputs::Keys OnnxInputs::smooth_rows(const std::string& places,
                                         const std::vector<NumberScale>& scales,
                                         float level_weight) {
  const uint32_t levels = std::max(std::ranges::max(scales, {}, &NumberScale::levels).levels(), 1U);
  std::vector<float> parts;
  std::vector<float> peaks;
  for (uint32_t level = 0; level < levels; ++level)
    parts.push_back(static_cast<float>(1U << level));
  for (const NumberScale& scale : scales) {
    float peak = 1;
    for (uint32_t level = 0; level < levels; ++level)
      peaks.push_back(level < scale.levels() ? peak *= level_weight : 0);
  }
  const std::string counts = graph_.floats(parts, {levels});
  const std::string scaled = graph_.node("Mul", {places, counts});
  const std::string part =
      graph_.node("Min", {graph_.node("Floor", {scaled}), graph_.with("Sub", counts, 1)});
  const auto centred = [&](const std::string& fraction) {
    return graph_.with("Sub", graph_.with("Mul", fraction, 2), 1);
  };
  const std::string height = graph_.node(
      "Sub", {graph_.scalar(1), graph_.node("Abs", {centred(graph_.node("Sub", {scaled, part}))})});
  return {graph_.node("Concat", {graph_.with("Mul", places, 0), graph_.node("Add", {counts, part})},
                      {{"axis", 2}}),
          graph_.node(
              "Concat",
              {centred(places),
               graph_.node("Mul", {height, graph_.floats(peaks, {std::ssize(scales), levels})})},
              {{"axis", 2}})};
}

OnnxInputs::Keys OnnxInputs::buckets(const pb::Embedding& settings,
                                     const std::vector<size_t>& columns) {
  Keys rows;
  const auto ones_like = [&](const std::string& value) {
    return graph_.with("Add", graph_.with("Mul", value, 0), 1);
  };
  if (missing_.empty()) {
    rows.keys = float_buckets(columns);
    rows.weights = ones_like(rows.keys);
  } else {
    std::vector<NumberScale> scales;
    scales.reserve(columns.size());
    for (const size_t column : columns) scales.push_back(*schema_.scale_of(column));
    const std::string which = graph_.integers(counting_to(columns.size()));
    const std::string among_knots = positions(graph_.pick(floats_, columns), scales, which);
    const std::string missing = graph_.unsqueeze(graph_.pick(missing_, columns), 2);
    if (is_smooth(settings, schema_, columns)) {
      const std::string last = property(scales, which, [](const NumberScale& scale) {
        return std::max<size_t>(scale.knots.size(), 2) - 1;
      });
      rows = smooth_rows(graph_.unsqueeze(graph_.node("Div", {among_knots, last}), 2), scales,
                         settings.level_weight());
      rows.keys = graph_.node("Concat",
                              {rows.keys, graph_.with("Mul", ones_like(graph_.as_floats(missing)),
                                                      NumberScale::kMissingRange)},
                              {{"axis", 2}});
      rows.weights = graph_.node("Concat",
                                 {graph_.node("Where", {missing, graph_.scalar(0), rows.weights}),
                                  graph_.as_floats(missing)},
                                 {{"axis", 2}});
    } else {
      rows.keys = graph_.node("Where", {missing, graph_.scalar(NumberScale::kMissingRange),
                                        graph_.unsqueeze(ranges(among_knots, scales, which), 2)});
      rows.weights = ones_like(rows.keys);
    }
  }
  OnnxGraph::Shape high;
  for (const size_t column : columns) high.push_back(static_cast<int64_t>(column << 32));
  return {graph_.node("Add",
                      {graph_.as_integers(rows.keys), graph_.unsqueeze(graph_.integers(high), 1)}),
          rows.weights};
}

std::string OnnxInputs::zeros(int64_t width) {
  return graph_.node("Mul",
                     {graph_.unsqueeze(per_record_, 1),
                      graph_.floats(std::vector<float>(static_cast<size_t>(width)), {width})});
}

}  // namespace troupe
