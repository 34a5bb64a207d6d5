#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/printers/cluster_table.hpp"
#include "kubeio/meta/jsonpath.hpp"

namespace commands {

struct PrintOptions {
  std::string output;  ///< As `-o` takes it.
  std::string template_text;
  std::string sort_by;
  ClusterColumns columns;
  bool no_headers = false;
  bool show_managed_fields = false;
  bool show_events = false;
  kubeio::JsonPath::Missing missing = kubeio::JsonPath::Missing::skip;
};

/// Clusters as text, in one of kubectl's output formats.
class ClusterPrinter {
 public:
  using Clusters = std::vector<kubeio::Object>;

  /// Reads the files and checks the templates that the options name.
  [[nodiscard]] static kubeio::Result<ClusterPrinter> make(PrintOptions options);

  /// Whether it prints a row for each cluster, and so nothing at all for none.
  [[nodiscard]] bool is_table() const {
    return m_format == "wide" || m_format == "custom-columns" || m_format.empty();
  }
  /// Sorted, and as one `List` where the format prints objects.
  [[nodiscard]] kubeio::Result<std::string> list(Clusters clusters, kubeio::Time now);
  /// Sorted, and each by itself. `event` is a watch's ADDED, MODIFIED or DELETED. Only the first
  /// call that prints rows prints a header.
  [[nodiscard]] kubeio::Result<std::string> each(Clusters clusters, kubeio::Time now,
                                                 const std::string& event = "");

 private:
  [[nodiscard]] kubeio::Result<> read_format();
  [[nodiscard]] kubeio::Result<> read_columns(const std::string& text, bool from_file);
  [[nodiscard]] kubeio::Result<> sort(Clusters& clusters) const;
  [[nodiscard]] kubeio::Result<Row> custom_row(const kubeio::Object& cluster) const;
  [[nodiscard]] kubeio::Result<std::string> table(const Clusters& clusters, kubeio::Time now,
                                                  const std::string& event);
  [[nodiscard]] kubeio::Json shown(const kubeio::Object& cluster) const;
  [[nodiscard]] kubeio::Result<std::string> document(const kubeio::Json& json);

  PrintOptions m_options;
  std::string m_format;                   ///< Without `-file` and what follows `=`.
  std::vector<kubeio::JsonPath> m_paths;  ///< The template, or one for each custom column.
  Row m_headings;
  std::optional<kubeio::JsonPath> m_sort_key;
  Table m_table;
  bool m_started = false;
};

}  // namespace commands
