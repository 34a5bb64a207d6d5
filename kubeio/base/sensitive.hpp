#pragma once

#include <string>
#include <utility>

// A string type that keeps secrets out of logs and messages.
namespace kubeio {

/// A token, password or private key. It has no formatter, so it cannot be printed by accident.
class Sensitive {
 public:
  Sensitive() = default;
  explicit Sensitive(std::string value) : m_value(std::move(value)) {}

  [[nodiscard]] const std::string& reveal() const { return m_value; }
  [[nodiscard]] bool empty() const { return m_value.empty(); }
  bool operator==(const Sensitive&) const = default;

 private:
  std::string m_value;
};

}  // namespace kubeio
