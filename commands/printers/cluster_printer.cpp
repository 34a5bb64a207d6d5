#include "commands/printers/cluster_printer.hpp"

#include <utility>

namespace commands {

kubeio::Result<ClusterPrinter> ClusterPrinter::make(PrintOptions options) {
  return ObjectPrinter::make(std::move(options)).map([](const ObjectPrinter& generic) {
    const ColumnOptions& columns = generic.options().columns;
    ClusterPrinter printer;
    printer.m_printer = generic;
    printer.m_columns = {.wide = columns.wide,
                         .show_kind = columns.show_kind,
                         .show_labels = columns.show_labels,
                         .labels = columns.labels};
    return printer;
  });
}

kubeio::Result<std::string> ClusterPrinter::list(Clusters clusters, kubeio::Time now) {
  return m_printer.list(std::move(clusters), layout(now));
}

kubeio::Result<std::string> ClusterPrinter::each(Clusters clusters, kubeio::Time now,
                                                 const std::string& event) {
  return m_printer.each(std::move(clusters), layout(now), event);
}

Layout ClusterPrinter::layout(kubeio::Time now) const {
  return {.noun = "cluster",
          .header = m_columns.header(),
          .row = [this, now](const kubeio::Object& cluster) { return m_columns.row(cluster, now); },
          .qualified_name = qualified_name};
}

}  // namespace commands
