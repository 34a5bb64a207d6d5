#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "kubeio/meta/object.hpp"

// Prometheus' text format.
namespace commands {

/// The samples of one metric, by the result of `metric_labels`. A sample with no labels has the key
/// "".
using Samples = std::map<std::string, std::uint64_t>;

[[nodiscard]] std::string metric_labels(const kubeio::StringMap& labels);
[[nodiscard]] std::string metric_family(const char* name, const char* type, const char* help,
                                        const Samples& samples);

}  // namespace commands
