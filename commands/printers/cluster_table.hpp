#pragma once

#include <string>
#include <vector>

#include "commands/printers/table.hpp"
#include "kubeio/meta/object.hpp"

namespace commands {

/// karmadactl's columns in its order, then STATUS, which is one word.
struct ClusterColumns {
  bool wide = false;
  bool show_kind = false;
  bool show_labels = false;
  std::vector<std::string> labels;  ///< Keys, each with a column of its own.

  [[nodiscard]] Row header() const;
  [[nodiscard]] Row row(const kubeio::Object& cluster, kubeio::Time now) const;
};

/// "cluster.cluster.karmada.io/NAME".
[[nodiscard]] std::string qualified_name(const kubeio::Object& cluster);

}  // namespace commands
