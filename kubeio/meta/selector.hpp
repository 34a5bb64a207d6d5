#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// Parses and matches label selectors, like apimachinery's `labels` package.
namespace kubeio {

/// A label selector. One with no requirements matches everything.
struct Selector {
  enum class Operator { in, not_in, exists, does_not_exist, greater, less };
  struct Requirement {
    std::string key;
    Operator op = Operator::in;
    std::vector<std::string> values;
  };

  std::vector<Requirement> requirements;

  [[nodiscard]] bool matches(const Json& labels) const;
};

/// Parses the command-line syntax: `tier=web,zone in (a,b),!canary`.
[[nodiscard]] Result<Selector> parse_selector(std::string_view text);
/// Reads a `metav1.LabelSelector`, with `matchLabels` and `matchExpressions`. As in Kubernetes,
/// `{}` matches everything and a null matches nothing.
[[nodiscard]] Result<Selector> read_selector(const Json& selector);

}  // namespace kubeio
