#pragma once

#include <string>
#include <vector>

#include "commands/printers/table.hpp"
#include "kubeio/meta/object.hpp"

// The columns of the table that `get clusters` prints.
namespace commands {

/// The table has karmadactl's columns in the same order, followed by STATUS, which has no spaces.
struct ClusterColumns {
  bool wide = false;
  bool show_kind = false;
  bool show_labels = false;
  std::vector<std::string> labels;  ///< The label keys of `-L`. Each gets a column.

  [[nodiscard]] Row header() const;
  [[nodiscard]] Row row(const kubeio::Object& cluster, kubeio::Time now) const;
};

/// "cluster.cluster.karmada.io/NAME".
[[nodiscard]] std::string qualified_name(const kubeio::Object& cluster);

}  // namespace commands
