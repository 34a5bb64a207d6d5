#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// The fuzz targets. Each checks properties that one of musterctl's parsers must have for any input.
// libFuzzer searches for an input that breaks a property, and seeded_test.cpp tries a fixed sample.
namespace fuzz {

struct Target {
  std::string name;
  /// Throws if a property is broken. Returns whether the parser accepted the input.
  bool (*check)(std::string_view input);
  std::vector<std::string> seeds;  ///< Inputs that the parser accepts.
};

inline void require(bool holds, const char* property) {
  if (!holds) {
    throw std::logic_error(property);
  }
}

[[nodiscard]] std::vector<Target> argument_targets();
[[nodiscard]] std::vector<Target> document_targets();
[[nodiscard]] std::vector<Target> json_targets();
[[nodiscard]] std::vector<Target> script_targets();

[[nodiscard]] inline std::vector<Target> all_targets() {
  auto targets = argument_targets();
  for (const auto& more : {document_targets(), json_targets(), script_targets()}) {
    targets.insert(targets.end(), more.begin(), more.end());
  }
  return targets;
}

}  // namespace fuzz
