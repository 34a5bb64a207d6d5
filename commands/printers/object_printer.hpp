#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/printers/table.hpp"
#include "kubeio/meta/jsonpath.hpp"
#include "kubeio/meta/object.hpp"

// The output formats of `get`, which follow kubectl's printers.
namespace commands {

struct ColumnOptions {
  bool wide = false;  ///< Set from `PrintOptions::output`.
  bool show_kind = false;
  bool show_labels = false;
  std::vector<std::string> labels;  ///< The label keys of `-L`. Each gets a column.
};

struct PrintOptions {
  std::string output;  ///< The value of `-o`.
  std::string template_text;
  std::string sort_by;
  ColumnOptions columns;
  bool no_headers = false;
  bool show_managed_fields = false;
  bool show_events = false;
  kubeio::JsonPath::Missing missing = kubeio::JsonPath::Missing::skip;
};

/// The part of the output that depends on the kind of the objects.
struct Layout {
  std::string noun = "object";  ///< For messages.
  Row header;                   ///< Of the default table, and of `-o wide`.
  std::function<Row(const kubeio::Object&)> row;
  std::function<std::string(const kubeio::Object&)> qualified_name;  ///< For `-o name`.
};

/// Formats objects in one of kubectl's output formats.
class ObjectPrinter {
 public:
  using Objects = std::vector<kubeio::Object>;

  /// Reads the files and checks the templates that the options name.
  [[nodiscard]] static kubeio::Result<ObjectPrinter> make(PrintOptions options);

  [[nodiscard]] const PrintOptions& options() const { return m_options; }
  /// Whether the format is a table whose columns come from the `Layout`.
  [[nodiscard]] bool uses_layout() const { return m_format == "wide" || m_format.empty(); }
  /// Whether the format has a row for each object. Such a format prints nothing for an empty list.
  [[nodiscard]] bool is_table() const { return uses_layout() || m_format == "custom-columns"; }
  /// Whether the objects' metadata is all that is printed or sorted by, apart from table cells.
  [[nodiscard]] bool needs_only_metadata() const {
    return (uses_layout() || m_format == "name") && !m_sort_key;
  }

  /// Sorts and formats the objects. JSON, YAML and JSONPath get them wrapped in one `List`.
  [[nodiscard]] kubeio::Result<std::string> list(Objects objects, const Layout& layout);
  /// Sorts the objects, and formats each one separately. `event` is the watch event's type: ADDED,
  /// MODIFIED or DELETED. A table's header is printed before its first row, and when it changes.
  [[nodiscard]] kubeio::Result<std::string> each(Objects objects, const Layout& layout,
                                                 const std::string& event = "");

 private:
  [[nodiscard]] kubeio::Result<> read_format();
  [[nodiscard]] kubeio::Result<> read_columns(const std::string& text, bool from_file);
  [[nodiscard]] kubeio::Result<> sort(Objects& objects, const Layout& layout) const;
  [[nodiscard]] kubeio::Result<Row> custom_row(const kubeio::Object& object) const;
  [[nodiscard]] kubeio::Result<std::string> table(const Objects& objects, const Layout& layout,
                                                  const std::string& event);
  [[nodiscard]] kubeio::Json shown(const kubeio::Object& object) const;
  [[nodiscard]] kubeio::Result<std::string> document(const kubeio::Json& json);

  PrintOptions m_options;
  std::string m_format;                   ///< The format's name, without `-file` and `=...`.
  std::vector<kubeio::JsonPath> m_paths;  ///< The template, or one path for each custom column.
  Row m_headings;
  std::optional<kubeio::JsonPath> m_sort_key;
  Table m_table;
  Row m_printed_header;
  bool m_started = false;
};

/// Formats a value as Go's fmt does, like kubectl's tables: `[a b]`, `map[k:v]`.
[[nodiscard]] std::string cell_text(const kubeio::Json& value);

}  // namespace commands
