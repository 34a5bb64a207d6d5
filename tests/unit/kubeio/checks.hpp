#pragma once

#include <cstddef>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include "kubeio/base/error.hpp"

// Assertions on `Result` and `Error`, and a source of random inputs for property tests.
namespace kubeio::test {

inline std::string printed(const Error& error) {
  return error.object + ": " + error.cause + "; " + kubeio::HintPrinter().text(error.next);
}

/// Returns the result's value. If the result is an error, the test case fails and ends.
template <class T>
T value_of(Result<T> result) {
  if (!result) {
    FAIL(printed(result.error()));
  }
  return std::move(*result);
}

/// Returns the result's error. If the result is a value, the test case fails and ends.
template <class T>
Error error_of(const Result<T>& result) {
  REQUIRE_FALSE(result.has_value());
  return result.error();
}

inline bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline void check_mentions(const Error& error, std::initializer_list<std::string> parts) {
  for (const auto& part : parts) {
    CHECK_MESSAGE(has_text(printed(error), part), printed(error), " lacks ", part);
  }
}

/// Generates random inputs. The seed is fixed, so a failure repeats on any machine.
class Dice {
 public:
  std::size_t below(std::size_t limit) { return m_engine() % limit; }

  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string text(std::string_view alphabet, std::size_t max_length) {
    std::string result(below(max_length + 1), '\0');
    for (char& c : result) {
      c = alphabet[below(alphabet.size())];
    }
    return result;
  }

 private:
  std::mt19937_64 m_engine{1};
};

}  // namespace kubeio::test
