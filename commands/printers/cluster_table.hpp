#pragma once

#include <map>
#include <string>
#include <vector>

#include "commands/printers/cluster_details.hpp"
#include "commands/printers/table.hpp"
#include "kubeio/meta/object.hpp"

// The columns of the table that `get clusters` prints.
namespace commands {

/// The table has karmadactl's columns in the same order. With `wide`, the agent's version and the
/// expiries follow. STATUS is always last. No cell has a space.
struct ClusterColumns {
  bool wide = false;
  bool show_kind = false;
  bool show_labels = false;
  std::vector<std::string> labels;                ///< The label keys of `-L`. Each gets a column.
  std::map<std::string, ClusterDetails> details;  ///< For `wide`, by the Cluster's name.

  [[nodiscard]] Row header() const;
  [[nodiscard]] Row row(const kubeio::Object& cluster, kubeio::Time now) const;
};

/// "cluster.cluster.karmada.io/NAME".
[[nodiscard]] std::string qualified_name(const kubeio::Object& cluster);

}  // namespace commands
