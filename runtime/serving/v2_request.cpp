#include "runtime/serving/v2_request.hpp"

#include "runtime/serving/request_json.hpp"

namespace troupe {
namespace {

float float_of_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 == 0 ? size : -size;
}

struct TensorType {
  std::string_view name;
  /// The bytes of one binary element. For BYTES, that is the least.
  size_t bytes = 0;
  void (*add)(ByteCursor&, CellRowWriter&) = nullptr;
};

template <class Stored, auto kAdd>
constexpr TensorType tensor_type(std::string_view name) {
  return {name, sizeof(Stored),
          [](ByteCursor& from, CellRowWriter& to) { (to.*kAdd)(from.number<Stored>()); }};
}

const TensorType& tensor_type_named(std::string_view name) {
  using Writer = CellRowWriter;
  static constexpr std::array kTypes{
      TensorType{"BYTES", 4, [](ByteCursor& from, Writer& to) { to.add_text(from.sized()); }},
      tensor_type<float, &Writer::add_float>("FP32"),
      tensor_type<double, &Writer::add_double>("FP64"),
      tensor_type<int64_t, &Writer::add_integer>("INT64"),
      tensor_type<int32_t, &Writer::add_integer>("INT32"),
      tensor_type<int16_t, &Writer::add_integer>("INT16"),
      tensor_type<int8_t, &Writer::add_integer>("INT8"),
      tensor_type<uint64_t, &Writer::add_unsigned>("UINT64"),
      tensor_type<uint32_t, &Writer::add_unsigned>("UINT32"),
      tensor_type<uint16_t, &Writer::add_unsigned>("UINT16"),
      tensor_type<uint8_t, &Writer::add_unsigned>("UINT8"),
      tensor_type<uint8_t, &Writer::add_bool>("BOOL"),
      TensorType{"FP16", 2, [](ByteCursor& from, Writer& to) {
                   to.add_float(float_of_half(from.number<uint16_t>()));
                 }}};
  const auto* found = std::ranges::find(kTypes, name, &TensorType::name);
  if (found != kTypes.end()) return *found;
  throw Error(
      "its datatype is {}, and must be BYTES, BOOL, or an INT, UINT or FP type such as FP32",
      quote(name));
}

/// Calls `visit(value)` if the "parameters" at this depth have `name`.
template <class Visit>
void read_parameter(JsonValue parameters, size_t depth, std::string_view name, Visit visit) {
  if (trim(parameters.raw_json_token()) == "null") return;
  require_object(parameters, "parameters");
  for (simdjson::ondemand::field field : parameters.get_object())
    field.unescaped_key().value() == name ? visit(field.value())
                                          : pass_over(field.value(), depth + 1);
}

bool is_json_true(JsonValue value) { return trim(value.raw_json_token()) == "true"; }

/// Reads the inputs of one request.
class TensorReader {
 public:
  TensorReader(std::string_view binary, RequestRows& rows)
      : binary_(binary), rows_(rows), sizes_(rows.columns().size()) {}

  void read(JsonValue input) {
    if (first_byte_of(input) != '{') throw Error(R"(each of "inputs" must be an object)");
    Tensor tensor;
    try {
      read_fields(input, tensor);
      take(tensor);
    } catch (const Error& error) {
      if (!tensor.name) throw Error("an input: {}", error.what());
      throw Error("input {}: {}", quote(*tensor.name), error.what());
    }
  }

  void finish() {
    if (!binary_.empty()) throw Error("the body goes on after its last binary tensor");
    // Inputs that the model does not use decide the number of rows only if there are no others.
    if (std::ranges::none_of(sizes_, &std::optional<size_t>::has_value)) rows_.grow(unused_rows_);
    for (size_t place = 0; place < sizes_.size(); ++place) {
      if (sizes_[place].value_or(rows_.size()) == rows_.size()) continue;
      if (sizes_[place] != 1) {
        throw Error("input {} has {} rows, and another has {}; only an input of one row is shared",
                    quote(rows_.columns()[place]), *sizes_[place], rows_.size());
      }
      rows_.share(place);
    }
  }

 private:
  struct Tensor {
    std::optional<std::string_view> name = {};
    std::string_view type = {};
    bool has_shape = false;
    size_t rows = 1;
    size_t width = 1;
    bool has_data = false;
    std::optional<size_t> binary_size = {};
  };

  void read_fields(JsonValue input, Tensor& tensor) {
    texts_.clear();
    for (simdjson::ondemand::field field : input.get_object()) {
      const std::string_view key = field.unescaped_key();
      if (key == "name") {
        tensor.name = string_for(field.value(), key);
      } else if (key == "datatype") {
        tensor.type = string_for(field.value(), key);
      } else if (key == "shape") {
        read_shape(field.value(), tensor);
      } else if (key == "data") {
        tensor.has_data = true;
        flatten(field.value(), 4);
      } else if (key == "parameters") {
        read_parameter(field.value(), 4, "binary_data_size", [&](JsonValue size) {
          tensor.binary_size = count_for(size, "binary_data_size", 0, UINT32_MAX);
        });
      } else {
        pass_over(field.value(), 4);
      }
    }
  }

  static void read_shape(JsonValue shape, Tensor& tensor) {
    require_array(shape, "shape");
    tensor.has_shape = true;
    size_t rank = 0;
    for (JsonValue size : shape.get_array()) {
      if (++rank > 2) throw Error("its shape must be [rows] or [rows, values]");
      (rank == 1 ? tensor.rows : tensor.width) =
          count_for(size, "shape", 0, RequestLimits::kValues);
    }
  }

  void flatten(JsonValue data, size_t depth) {
    if (first_byte_of(data) == '{') throw Error("its data must not hold objects");
    if (first_byte_of(data) != '[') {
      require_room(texts_.size() + 1);
      return texts_.push_back(text_of_scalar(data));
    }
    require_depth(depth);
    for (JsonValue item : data.get_array()) flatten(item, depth + 1);
  }

  void require_room(size_t more) const {
    if (elements_ + more > RequestLimits::kValues)
      throw Error("a request may have at most {} values", RequestLimits::kValues);
  }

  /// Nothing is stored until the shape is known to fit the data that has really come.
  void take(const Tensor& tensor) {
    if (!tensor.name || !tensor.has_shape) throw Error(R"(it needs a "name" and a "shape")");
    const TensorType& type = tensor_type_named(tensor.type);
    if (tensor.has_data == tensor.binary_size.has_value())
      throw Error(R"(it needs either "data" or the parameter "binary_data_size")");
    const size_t count = tensor.rows * tensor.width;
    require_room(count);
    elements_ += count;
    if (tensor.binary_size > binary_.rest().size())
      throw Error("the body ends before its {} bytes do", *tensor.binary_size);
    ByteCursor bytes(binary_.take(tensor.binary_size.value_or(0)));
    const bool is_text = tensor.has_data || type.name == "BYTES";
    if (!is_text && bytes.rest().size() != count * type.bytes) {
      throw Error("its shape calls for {} bytes, but it has {}", count * type.bytes,
                  bytes.rest().size());
    }
    while (is_text && !bytes.empty()) {
      if (texts_.size() == count) throw Error("it has more values than its shape calls for");
      texts_.push_back(bytes.sized());
    }
    if (is_text && texts_.size() != count)
      throw Error("its shape calls for {} values, but it has {}", count, texts_.size());
    store(tensor, is_text ? nullptr : &type, bytes);
  }

  /// The elements are `numbers` of the given `type`. If that is null, they are `texts_`.
  void store(const Tensor& tensor, const TensorType* type, ByteCursor numbers) {
    const size_t place = rows_.place_of(tensor.name.value());
    if (place == RequestRows::kUnused)
      return void(unused_rows_ = std::max(unused_rows_, tensor.rows));
    if (std::exchange(sizes_[place], tensor.rows)) throw Error("the request has it twice");
    rows_.grow(tensor.rows);
    for (size_t row = 0; row < tensor.rows; ++row) {
      try {
        if (tensor.width == 1 && type == nullptr) {
          rows_.set_text(place, row, texts_[row]);
          continue;
        }
        CellRowWriter& cell = rows_.start_cell(place, row);
        if (tensor.width != 1) cell.begin_list();
        for (size_t i = row * tensor.width; i < (row + 1) * tensor.width; ++i)
          type == nullptr ? cell.add_text(texts_[i]) : type->add(numbers, cell);
        if (tensor.width != 1) cell.end_list();
      } catch (const Error& error) {
        throw Error("{}: {}", RequestRows::name_of(row), error.what());
      }
    }
  }

  ByteCursor binary_;
  RequestRows& rows_;
  /// For each of the model's columns, the rows of its input.
  std::vector<std::optional<size_t>> sizes_;
  size_t unused_rows_ = 0;
  size_t elements_ = 0;
  std::vector<std::string_view> texts_;
};

/// Returns whether the outputs that a request lists are to be binary, if they say.
std::optional<bool> read_wanted_outputs(JsonValue outputs) {
  std::optional<bool> is_binary;
  require_array(outputs, "outputs");
  for (JsonValue output : outputs.get_array()) {
    if (first_byte_of(output) != '{') throw Error(R"(each of "outputs" must be an object)");
    for (simdjson::ondemand::field field : output.get_object()) {
      const std::string_view key = field.unescaped_key();
      if (key == "parameters") {
        read_parameter(field.value(), 4, "binary_data",
                       [&](JsonValue value) { is_binary = is_json_true(value); });
      } else if (key != "name") {
        pass_over(field.value(), 4);
      } else if (const std::string_view name = string_for(field.value(), key); name != kV2Output) {
        throw Error("the model has no output {}, but only {}", quote(name), quote(kV2Output));
      }
    }
  }
  return is_binary;
}

}  // namespace

V2Request read_v2_request(const std::string& body, size_t json_size, RequestRows& rows) {
  if (json_size > body.size())
    throw Error("Inference-Header-Content-Length is larger than the body");
  rows.clear();
  V2Request request;
  TensorReader reader(std::string_view(body).substr(json_size), rows);
  std::optional<bool> is_output_binary;
  bool has_inputs = false;
  for_each_request_field(body, json_size, [&](std::string_view key, JsonValue value) {
    if (trim(value.raw_json_token()) == "null") return;
    if (key == "inputs") {
      require_array(value, key);
      for (JsonValue input : value.get_array()) {
        reader.read(input);
        has_inputs = true;
      }
    } else if (key == "outputs") {
      is_output_binary = read_wanted_outputs(value);
    } else if (key == "id") {
      request.id = string_for(value, key);
    } else if (key == "parameters") {
      read_parameter(value, 2, "binary_data_output",
                     [&](JsonValue wanted) { request.wants_binary = is_json_true(wanted); });
    } else {
      pass_over(value, 2);
    }
  });
  if (!has_inputs) throw Error(R"(the request has no "inputs")");
  reader.finish();
  request.wants_binary = is_output_binary.value_or(request.wants_binary);
  return request;
}

}  // namespace troupe
