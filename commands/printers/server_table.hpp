#pragma once

#include <string>
#include <vector>

#include "commands/printers/object_printer.hpp"
#include "core/operations/get/object_request.hpp"

// karmadactl's table for any kind: the servers' own columns, with CLUSTER and ADOPTION added.
namespace commands {

/// The object with an annotation that names its cluster, which is "Karmada" for the control plane.
[[nodiscard]] kubeio::Object with_cluster_annotation(const core::FoundObject& found);
/// "deployment.apps/web".
[[nodiscard]] std::string kind_and_name(const kubeio::Object& object);

/// The columns of one kind. Servers of different versions may define different columns, so cells
/// are matched by their column's name, and the table has the columns of all servers.
class ServerTable {
 public:
  ServerTable(ColumnOptions options, bool all_namespaces);

  /// Adds the object's columns, and returns the object in the form that `layout` prints.
  [[nodiscard]] kubeio::Object add(const core::FoundObject& found);
  /// Valid as long as this table exists. `now` is for a server that has no Table for the kind.
  [[nodiscard]] Layout layout(kubeio::Time now) const;

 private:
  [[nodiscard]] Row header() const;
  [[nodiscard]] Row row(const kubeio::Object& object, kubeio::Time now) const;

  ColumnOptions m_options;
  bool m_all_namespaces;
  bool m_has_namespace = false;
  bool m_has_adoption = false;
  /// Each heading, and how many earlier columns of its Table have the same heading.
  std::vector<std::pair<std::string, int>> m_columns;
};

}  // namespace commands
