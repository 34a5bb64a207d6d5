#pragma once

#include <string>
#include <vector>

#include "commands/printers/cluster_table.hpp"
#include "commands/printers/object_printer.hpp"

// The output of `get clusters`.
namespace commands {

/// An `ObjectPrinter` whose table is `ClusterColumns`.
class ClusterPrinter {
 public:
  using Clusters = std::vector<kubeio::Object>;

  [[nodiscard]] static kubeio::Result<ClusterPrinter> make(PrintOptions options);

  [[nodiscard]] bool is_table() const { return m_printer.is_table(); }
  [[nodiscard]] ClusterColumns& columns() { return m_columns; }
  [[nodiscard]] kubeio::Result<std::string> list(Clusters clusters, kubeio::Time now);
  [[nodiscard]] kubeio::Result<std::string> each(Clusters clusters, kubeio::Time now,
                                                 const std::string& event = "");

 private:
  [[nodiscard]] Layout layout(kubeio::Time now) const;

  ObjectPrinter m_printer;
  ClusterColumns m_columns;
};

}  // namespace commands
