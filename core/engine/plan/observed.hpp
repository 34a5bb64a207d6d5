#pragma once

#include <initializer_list>
#include <utility>
#include <variant>

#include "core/api/aliases.hpp"

// The result of a read from the cache. It keeps "does not exist" apart from "could not be read".
namespace core {

struct Absent {};

/// A read that failed, or that is still pending. A reconcile must never treat it as absent.
struct Unknown {
  Error error;
  bool pending = false;
};

/// A value that is present, absent or unknown. It does not convert to bool, so that a caller must
/// say which of the three states it is testing for.
template <class T>
class Observed {
 public:
  Observed(Absent absent) : m_state(absent) {}
  Observed(Unknown unknown) : m_state(std::move(unknown)) {}
  Observed(T value) : m_state(std::move(value)) {}

  [[nodiscard]] bool is_present() const { return std::holds_alternative<T>(m_state); }
  [[nodiscard]] bool is_absent() const { return std::holds_alternative<Absent>(m_state); }
  [[nodiscard]] bool is_unknown() const { return std::holds_alternative<Unknown>(m_state); }
  [[nodiscard]] bool is_pending() const { return is_unknown() && unknown().pending; }
  [[nodiscard]] bool has_failed() const { return is_unknown() && !unknown().pending; }

  [[nodiscard]] const Unknown& unknown() const { return std::get<Unknown>(m_state); }
  [[nodiscard]] const T& operator*() const { return std::get<T>(m_state); }
  [[nodiscard]] const T* operator->() const { return &std::get<T>(m_state); }

 private:
  std::variant<Absent, Unknown, T> m_state;
};

/// A value that is present or unknown, and never absent, such as the answer to a question about
/// other objects.
template <class T>
class Required : public Observed<T> {
 public:
  Required(Unknown unknown) : Observed<T>(std::move(unknown)) {}
  Required(T value) : Observed<T>(std::move(value)) {}

  [[nodiscard]] bool is_absent() const = delete;
};

/// The first of `reads` that is pending or has failed, or null if all are known. The result points
/// into that read, so a temporary is not accepted.
template <class... Reads>
const Unknown* first_unknown(Reads&... reads) {
  for (const Unknown* unknown : {(reads.is_unknown() ? &reads.unknown() : nullptr)...}) {
    if (unknown != nullptr) {
      return unknown;
    }
  }
  return nullptr;
}

}  // namespace core
