#include "runtime/kernels/cells.hpp"

#include <algorithm>

#include "runtime/kernels/matrix_view.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/kernels/cells.cpp"
#include <hwy/foreach_target.h>

#include "runtime/kernels/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace troupe::HWY_NAMESPACE {

template <size_t kRows, size_t kVectors, class D>
HWY_INLINE void add_tile(D d, InputView a, const float* b, size_t b_stride, float* c,
                         size_t c_stride) {
  const size_t lanes = hn::Lanes(d);
  hn::Vec<D> sums[kRows * kVectors];  // NOLINT(*-avoid-c-arrays)
  TROUPE_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) sums[i] =
      hn::LoadU(d, c + i / kVectors * c_stride + i % kVectors * lanes);
  for (size_t k = 0; k < a.columns; ++k, b += b_stride) {
    TROUPE_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, a.data[i / kVectors * a.stride + k]),
                           hn::LoadU(d, b + i % kVectors * lanes), sums[i]);
    }
  }
  TROUPE_UNROLL for (size_t i = 0; i < kRows * kVectors; ++i)
      hn::StoreU(sums[i], d, c + i / kVectors * c_stride + i % kVectors * lanes);
}

template <size_t kVectors, class D>
HWY_INLINE void add_panel(D d, InputView a, InputView b, OutputView c, size_t column) {
  constexpr size_t kRows = hn::MaxLanes(Widest()) == 16 ? 4 : 3;
  size_t row = 0;
  for (; row + kRows <= a.rows; row += kRows) {
    add_tile<kRows, kVectors>(d, a.part(row, 0, kRows, a.columns), b.data + column, b.stride,
                              &c.at(row, column), c.stride);
  }
  for (; row < a.rows; ++row) {
    add_tile<1, kVectors>(d, a.part(row, 0, 1, a.columns), b.data + column, b.stride,
                          &c.at(row, column), c.stride);
  }
}

/// Computes c += a b, where no matrix is transposed. A time step has so few rows that oneDNN's
/// set-up would take longer than the product.
HWY_NOINLINE void add_thin_product(InputView a, InputView b, OutputView c) {
  const Widest widest;
  size_t column = 0;
  for (; column + 4 * hn::Lanes(widest) <= c.columns; column += 4 * hn::Lanes(widest))
    add_panel<4>(widest, a, b, c, column);
  for_each_vector(column, c.columns,
                  [&](auto d, size_t at) HWY_ATTR { add_panel<1>(d, a, b, c, at); });
}

/// Calls `visit(tag, column, at, first)` for vectors that cover the step. `at` is the vector's
/// offset in a matrix of `rows` x `width`, and `first` is its offset in the first of the gates.
template <class Visit>
HWY_INLINE void for_each_cell(const CellStep& step, size_t gates, Visit visit) {
  for (size_t row = 0; row < step.rows; ++row) {
    for_each_vector(0, step.width, [&](auto d, size_t column) HWY_ATTR {
      visit(d, column, row * step.width + column, row * gates * step.width + column);
    });
  }
}

template <class D>
HWY_INLINE auto peephole(D d, const CellStep& step, size_t at) {
  return step.peepholes == nullptr ? hn::Zero(d) : hn::LoadU(d, step.peepholes + at);
}

void lstm_forward(const CellStep& step) {
  const size_t n = step.width;
  add_thin_product({step.previous, step.rows, n}, {step.weights, n, 4 * n},
                   {step.gates, step.rows, 4 * n});
  for_each_cell(step, 4, [&](auto d, size_t column, size_t at, size_t first) HWY_ATTR {
    const auto open = [&](size_t gate, auto seen) HWY_ATTR {
      float* place = step.gates + first + gate * n;
      const auto value = value_of<pb::SIGMOID>(
          d, hn::MulAdd(peephole(d, step, (gate - 1) * n + column), seen, hn::LoadU(d, place)));
      hn::StoreU(value, d, place);
      return value;
    };
    const auto before = hn::LoadU(d, step.previous_memory + at);
    const auto candidate = value_of<pb::TANH>(d, hn::LoadU(d, step.gates + first));
    hn::StoreU(candidate, d, step.gates + first);
    const auto memory = hn::MulAdd(candidate, open(1, before), hn::Mul(before, open(2, before)));
    hn::StoreU(memory, d, step.memory + at);
    hn::StoreU(hn::Mul(open(3, memory), value_of<pb::TANH>(d, memory)), d, step.output + at);
  });
}

void lstm_backward(const CellStep& step, const CellGradients& to) {
  const size_t n = step.width;
  for_each_cell(step, 4, [&](auto d, size_t column, size_t at, size_t first) HWY_ATTR {
    const auto value = [&](size_t gate)
                           HWY_ATTR { return hn::LoadU(d, step.gates + first + gate * n); };
    // Stores a gate's gradient. `seen` is the cell memory that the gate read through its peephole
    // connection. Returns the gradient that flows back to that memory.
    const auto close = [&](size_t gate, auto gradient, auto seen) HWY_ATTR {
      const auto slope = times_slope<pb::SIGMOID>(d, value(gate), gradient);
      hn::StoreU(slope, d, to.gates + first + gate * n);
      if (to.peepholes != nullptr)
        add_at(d, hn::Mul(slope, seen), to.peepholes + (gate - 1) * n + column);
      return hn::Mul(slope, peephole(d, step, (gate - 1) * n + column));
    };
    const auto before = hn::LoadU(d, step.previous_memory + at);
    const auto memory = hn::LoadU(d, step.memory + at);
    const auto squashed = value_of<pb::TANH>(d, memory);
    const auto of_output = hn::Add(hn::LoadU(d, to.output + at), hn::LoadU(d, to.previous + at));
    const auto of_memory = hn::Add(
        hn::Add(hn::LoadU(d, to.memory + at), close(3, hn::Mul(of_output, squashed), memory)),
        times_slope<pb::TANH>(d, squashed, hn::Mul(of_output, value(3))));
    hn::StoreU(times_slope<pb::TANH>(d, value(0), hn::Mul(of_memory, value(1))), d,
               to.gates + first);
    const auto peeped = hn::Add(close(1, hn::Mul(of_memory, value(0)), before),
                                close(2, hn::Mul(of_memory, before), before));
    hn::StoreU(hn::MulAdd(of_memory, value(2), peeped), d, to.memory + at);
  });
  std::fill_n(to.previous, step.rows * n, 0.0F);
  add_thin_product({to.gates, step.rows, 4 * n}, {to.transposed_weights, 4 * n, n},
                   {to.previous, step.rows, n});
}

void gru_forward(const CellStep& step) {
  const size_t n = step.width;
  add_thin_product({step.previous, step.rows, n}, {step.weights, n, 2 * n, 3 * n},
                   {step.gates, step.rows, 2 * n, 3 * n});
  for_each_cell(step, 3, [&](auto d, size_t, size_t at, size_t first) HWY_ATTR {
    float* gates = step.gates + first;
    hn::StoreU(value_of<pb::SIGMOID>(d, hn::LoadU(d, gates)), d, gates);
    const auto reset = value_of<pb::SIGMOID>(d, hn::LoadU(d, gates + n));
    hn::StoreU(reset, d, gates + n);
    hn::StoreU(hn::Mul(reset, hn::LoadU(d, step.previous + at)), d, step.memory + at);
  });
  add_thin_product({step.memory, step.rows, n}, {step.weights + 2 * n, n, n, 3 * n},
                   {step.gates + 2 * n, step.rows, n, 3 * n});
  for_each_cell(step, 3, [&](auto d, size_t, size_t at, size_t first) HWY_ATTR {
    float* gates = step.gates + first;
    const auto before = hn::LoadU(d, step.previous + at);
    const auto candidate = value_of<pb::TANH>(d, hn::LoadU(d, gates + 2 * n));
    hn::StoreU(candidate, d, gates + 2 * n);
    hn::StoreU(hn::MulAdd(hn::LoadU(d, gates), hn::Sub(candidate, before), before), d,
               step.output + at);
  });
}

void gru_backward(const CellStep& step, const CellGradients& to) {
  const size_t n = step.width;
  for_each_cell(step, 3, [&](auto d, size_t, size_t at, size_t first) HWY_ATTR {
    const auto update = hn::LoadU(d, step.gates + first);
    const auto candidate = hn::LoadU(d, step.gates + first + 2 * n);
    const auto change = hn::Sub(candidate, hn::LoadU(d, step.previous + at));
    const auto of_output = hn::Add(hn::LoadU(d, to.output + at), hn::LoadU(d, to.previous + at));
    hn::StoreU(times_slope<pb::SIGMOID>(d, update, hn::Mul(of_output, change)), d,
               to.gates + first);
    hn::StoreU(times_slope<pb::TANH>(d, candidate, hn::Mul(of_output, update)), d,
               to.gates + first + 2 * n);
    hn::StoreU(hn::NegMulAdd(of_output, update, of_output), d, to.previous + at);
    hn::StoreU(hn::Zero(d), d, to.memory + at);
  });
  add_thin_product({to.gates + 2 * n, step.rows, n, 3 * n},
                   {to.transposed_weights + 2 * n * n, n, n}, {to.memory, step.rows, n});
  for_each_cell(step, 3, [&](auto d, size_t, size_t at, size_t first) HWY_ATTR {
    const auto reset = hn::LoadU(d, step.gates + first + n);
    const auto of_memory = hn::LoadU(d, to.memory + at);
    hn::StoreU(
        times_slope<pb::SIGMOID>(d, reset, hn::Mul(of_memory, hn::LoadU(d, step.previous + at))), d,
        to.gates + first + n);
    add_at(d, hn::Mul(of_memory, reset), to.previous + at);
  });
  add_thin_product({to.gates, step.rows, 2 * n, 3 * n}, {to.transposed_weights, 2 * n, n},
                   {to.previous, step.rows, n});
}

}  // namespace troupe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace troupe {

HWY_EXPORT(lstm_forward);
HWY_EXPORT(lstm_backward);
HWY_EXPORT(gru_forward);
HWY_EXPORT(gru_backward);

void lstm_forward(const CellStep& step) { HWY_DYNAMIC_DISPATCH(lstm_forward)(step); }
void lstm_backward(const CellStep& step, const CellGradients& to) {
  HWY_DYNAMIC_DISPATCH(lstm_backward)(step, to);
}
void gru_forward(const CellStep& step) { HWY_DYNAMIC_DISPATCH(gru_forward)(step); }
void gru_backward(const CellStep& step, const CellGradients& to) {
  HWY_DYNAMIC_DISPATCH(gru_backward)(step, to);
}

}  // namespace troupe
#endif
