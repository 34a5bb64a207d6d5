#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/printers/cluster_table.hpp"
#include "kubeio/meta/jsonpath.hpp"

// The output formats of `get clusters`, which follow kubectl's printers.
namespace commands {

struct PrintOptions {
  std::string output;  ///< The value of `-o`.
  std::string template_text;
  std::string sort_by;
  ClusterColumns columns;
  bool no_headers = false;
  bool show_managed_fields = false;
  bool show_events = false;
  kubeio::JsonPath::Missing missing = kubeio::JsonPath::Missing::skip;
};

/// Formats Clusters in one of kubectl's output formats.
class ClusterPrinter {
 public:
  using Clusters = std::vector<kubeio::Object>;

  /// Reads the files and checks the templates that the options name.
  [[nodiscard]] static kubeio::Result<ClusterPrinter> make(PrintOptions options);

  /// Whether the format has a row for each Cluster. Such a format prints nothing for an empty list.
  [[nodiscard]] bool is_table() const {
    return m_format == "wide" || m_format == "custom-columns" || m_format.empty();
  }
  /// Sorts and formats the Clusters. JSON, YAML and JSONPath get them wrapped in one `List`.
  [[nodiscard]] kubeio::Result<std::string> list(Clusters clusters, kubeio::Time now);
  /// Sorts the Clusters, and formats each one separately. `event` is the watch event's type: ADDED,
  /// MODIFIED or DELETED. A table's header is printed only before its first row.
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
  std::string m_format;                   ///< The format's name, without `-file` and `=...`.
  std::vector<kubeio::JsonPath> m_paths;  ///< The template, or one path for each custom column.
  Row m_headings;
  std::optional<kubeio::JsonPath> m_sort_key;
  Table m_table;
  bool m_started = false;
};

}  // namespace commands
