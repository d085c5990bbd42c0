#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "cel/value.h"

namespace jobgate::cel {

// One unit of cost is a step of the evaluator, or 16 bytes read or made. So this bounds time (some tens of
// milliseconds) and memory (16 MB).
inline constexpr int64_t kMaxExpressionCost = 1'000'000;

// Thrown inside an evaluation that has to stop. Unlike an error value, `||` cannot absorb it.
struct LimitReached {
  const char* reason;
};

// Hears of each look into a list or a map. An evaluation that has a Witness takes no short cut, so it reads all that
// its result could depend on: each operand, both branches of a condition, and each item.
class Witness {
 public:
  virtual ~Witness() = default;
  // `key` is empty for a list's item. `found` is null if the map lacks the key. `cell` is what it was read from, if
  // any.
  virtual void Saw(const Value& from, std::string_view key, const Value* found, const Cell* cell) = 0;
};

// An error value points at this during an evaluation. `||` absorbs most errors, so the text is made only on demand.
class UnwordedError {
 public:
  virtual std::string Word() const = 0;

 protected:
  ~UnwordedError() = default;
};

inline std::string ErrorText(const Value& error) {
  return error.text().empty() ? error.content<UnwordedError>().Word() : std::string(error.text());
}

// Holds the memory and the budget for evaluating one expression. The result lives as long as this does. Threads must
// not share it.
class Evaluation {
 public:
  explicit Evaluation(int64_t budget = kMaxExpressionCost, Witness* witness = nullptr)
      : budget_(budget), witness_(witness) {}

  int64_t cost() const { return std::min(cost_, budget_); }
  bool exhausted() const { return cost_ > budget_; }
  // Returns the JSON value that was read last, or null if a Record was read since. When a check is false, it is usually
  // the one at fault.
  const Cell* last_read() const { return last_read_; }

  // The rest is for the evaluator and the functions. Each throws LimitReached when the budget is spent.
  void Charge(size_t cost) {
    cost_ += static_cast<int64_t>(std::min<size_t>(cost, INT32_MAX));
    if (cost_ > budget_) throw LimitReached{"it costs too much to evaluate"};
  }
  void ChargeBytes(size_t bytes) { Charge(bytes / 16); }
  void NoteRead(const Cell* value) { last_read_ = value; }
  bool has_witness() const { return witness_ != nullptr; }
  void TellWitness(const Value& from, std::string_view key, const Value* found, const Cell* cell = nullptr) {
    if (witness_ == nullptr) return;
    ChargeBytes(16 + key.size() + (found != nullptr && found->is(Type::kString) ? found->text().size() : 0));
    witness_->Saw(from, key, found, cell);
  }

  template <typename Element>
  std::span<Element> Allocate(size_t count) {
    static_assert(std::is_trivially_destructible_v<Element>);
    Charge(1 + std::min<size_t>(count, INT32_MAX) * sizeof(Element) / 16);
    auto* first = static_cast<Element*>(memory_.allocate(count * sizeof(Element) + 1, alignof(Element)));
    std::uninitialized_default_construct_n(first, count);
    return {first, count};
  }
  template <typename Content>
  Value Keep(Type type, const Content& content) {
    return Value::Pointing(type, &(Allocate<Content>(1)[0] = content));
  }
  Value Some(const Value& value) { return Keep(Type::kOptional, value); }
  std::string_view Copy(std::string_view text) {
    const std::span<char> copy = Allocate<char>(text.size());
    std::ranges::copy(text, copy.begin());
    return {copy.data(), copy.size()};
  }
  Value String(std::string_view text) { return Value::String(Copy(text)); }
  Value List(std::span<const Value> items) {
    const std::span<Value> copy = Allocate<Value>(items.size());
    std::ranges::copy(items, copy.begin());
    return Value::List(copy);
  }
  template <typename... Arguments>
  Value Error(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    return ErrorWordedBy([pattern = fmt::string_view(message), ... kept = Lasting(arguments)] {
      return fmt::format(fmt::runtime(pattern), kept...);
    });
  }
  // `wording` is called only if the error is reported, so what it holds must live as long as the evaluation.
  template <typename Wording>
  Value ErrorWordedBy(const Wording& wording) {
    struct Kept final : UnwordedError {
      explicit Kept(const Wording& given) : word(given) {}
      std::string Word() const override { return word(); }
      Wording word;
    };
    static_assert(std::is_trivially_destructible_v<Kept>);
    Charge(20);
    const UnwordedError* error =
        std::construct_at(static_cast<Kept*>(memory_.allocate(sizeof(Kept), alignof(Kept))), wording);
    return Value::Pointing(Type::kError, error);
  }

  // Each call that recurses into a value holds one, since an expression can build values deeper than itself.
  class Descent {
   public:
    explicit Descent(Evaluation& evaluation) : depth_(evaluation.depth_) {
      evaluation.Charge(1);
      if (depth_ >= 2 * kMaxNestingDepth) throw LimitReached{"it makes a value that is nested too deeply"};
      ++depth_;
    }
    Descent(const Descent&) = delete;
    ~Descent() { --depth_; }

   private:
    size_t& depth_;
  };

  // Keeps from the Witness what is read while it lives.
  class Unwitnessed {
   public:
    explicit Unwitnessed(Evaluation& evaluation)
        : place_(evaluation.witness_), witness_(std::exchange(place_, nullptr)) {}
    Unwitnessed(const Unwitnessed&) = delete;
    ~Unwitnessed() { place_ = witness_; }

   private:
    Witness*& place_;
    Witness* witness_;
  };

 private:
  template <typename Argument>
  auto Lasting(const Argument& argument) {
    if constexpr (std::is_convertible_v<Argument, std::string_view>) {
      return Copy(argument);
    } else {
      return argument;
    }
  }

  int64_t budget_;
  Witness* witness_;
  int64_t cost_ = 0;
  size_t depth_ = 0;
  const Cell* last_read_ = nullptr;
  std::array<std::byte, 1024> first_block_;
  std::pmr::monotonic_buffer_resource memory_{first_block_.data(), first_block_.size()};
};

}  // namespace jobgate::cel
