#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"

namespace kubeio {

/// An amount of a resource, such as `250m` of CPU or `64Gi` of memory.
struct Quantity {
  /// In thousandths of a byte, 64 bits would end at 8 PiB, which a fleet's disks can pass.
  __extension__ using Milli = __int128;
  /// `1500k`, `1536Ki` or `15e6`.
  enum class Format { decimal, binary, exponent };

  Milli milli = 0;
  Format format = Format::decimal;  ///< How it is written. Comparisons ignore it.

  bool operator==(const Quantity& other) const { return milli == other.milli; }
  std::strong_ordering operator<=>(const Quantity& other) const { return milli <=> other.milli; }
};

/// As in Kubernetes, a sum has the format of its first term that is not zero.
[[nodiscard]] Quantity operator+(Quantity left, Quantity right);

/// What is finer than a thousandth is rounded away from zero. The magnitude is capped at 2^63 - 1.
[[nodiscard]] Result<Quantity> parse_quantity(std::string_view text);
/// The canonical form, to which an API server rewrites it: `1.5Gi` is `1536Mi`, `0.5` is `500m`.
[[nodiscard]] std::string format_quantity(Quantity quantity);

}  // namespace kubeio
