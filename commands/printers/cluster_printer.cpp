#include "commands/printers/cluster_printer.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"
#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/quantity.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/yaml/kyaml.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace commands {
namespace {

using kubeio::Json;
using kubeio::JsonPath;
using kubeio::Object;

constexpr int k_indent = 4;
constexpr const char* k_jsonpath_example = "-o jsonpath='{.items[*].metadata.name}'";

std::vector<std::string> words_of(std::string line) {
  std::replace(line.begin(), line.end(), '\t', ' ');
  auto words = kubeio::split(kubeio::trim(line), ' ');
  std::erase(words, "");
  return words;
}

/// As in kubectl, quantities such as `512Mi` sort by their amount.
Json sort_key(const Json& value) {
  const auto quantity = kubeio::parse_quantity(kubeio::plain_text(value));
  return quantity ? Json(static_cast<double>(quantity->milli)) : value;
}

/// Formats a value as Go's fmt does, like kubectl's custom columns: `[a b]`, `map[k:v]`.
std::string cell_text(const Json& value) {
  if (!value.is_structured()) {
    return value.is_null() ? "<nil>" : kubeio::plain_text(value);
  }
  std::vector<std::string> parts;
  for (auto item = value.begin(); item != value.end(); ++item) {
    parts.push_back((value.is_object() ? item.key() + ":" : "") + cell_text(*item));
  }
  return (value.is_object() ? "map[" : "[") + kubeio::join(parts, " ") + "]";
}

Json array_of(const JsonPath::Values& values) {
  Json array = Json::array();
  for (const Json* value : values) {
    array.push_back(*value);
  }
  return array;
}

}  // namespace

Result<ClusterPrinter> ClusterPrinter::make(PrintOptions options) {
  ClusterPrinter printer;
  printer.m_options = std::move(options);
  if (auto read = printer.read_format(); !read) {
    return fail(read.error());
  }
  printer.m_options.columns.wide = printer.m_format == "wide";
  if (printer.m_options.columns.show_labels && !kubeio::contains({"", "wide"}, printer.m_format)) {
    return fail_usage("--show-labels cannot be used with -o " + printer.m_format,
                      "leave out one of them");
  }
  if (!printer.m_options.sort_by.empty()) {
    auto key = JsonPath::parse_path(printer.m_options.sort_by);
    if (!key) {
      key.error().next = "use, for example, --sort-by .metadata.creationTimestamp";
      return fail(key.error());
    }
    printer.m_sort_key = std::move(*key);
  }
  return printer;
}

Result<> ClusterPrinter::read_format() {
  const std::string& output = m_options.output;
  const auto equals = output.find('=');
  m_format = kubeio::lower_case(output.substr(0, equals));
  std::string text =
      equals == std::string::npos ? m_options.template_text : output.substr(equals + 1);
  const bool has_bare_template = output.empty() && !text.empty();
  if (m_format.find("template") != std::string::npos || has_bare_template) {
    return fail_usage(
        "Go templates are not supported",
        fmt::format("use JSONPath or custom columns, such as {}", k_jsonpath_example));
  }
  if (equals == std::string::npos &&
      kubeio::contains({"", "wide", "name", "json", "yaml", "kyaml"}, m_format)) {
    return {};
  }
  const bool from_file = m_format == "jsonpath-file" || m_format == "custom-columns-file";
  if (!from_file &&
      !kubeio::contains({"jsonpath", "jsonpath-as-json", "custom-columns"}, m_format)) {
    return fail_usage(
        fmt::format("unknown output format \"{}\"", output),
        "use json, yaml, kyaml, name, wide, jsonpath[-file,-as-json]= or custom-columns[-file]=");
  }
  if (text.empty()) {
    return fail_usage(fmt::format("-o {} needs {}", m_format, from_file ? "=FILE" : "=TEMPLATE"),
                      fmt::format("use, for example, {}", k_jsonpath_example));
  }
  if (from_file) {
    auto content = kubeio::read_file(text);
    if (!content) {
      return fail(content.error());
    }
    text = std::move(*content);
    m_format.erase(m_format.rfind('-'));
  }
  if (m_format == "custom-columns") {
    return read_columns(text, from_file);
  }
  auto path = JsonPath::parse(text);
  if (!path) {
    return fail(path.error());
  }
  m_paths = {std::move(*path)};
  return {};
}

Result<> ClusterPrinter::read_columns(const std::string& text, bool from_file) {
  std::vector<std::string> paths;
  if (!from_file) {
    for (const auto& column : kubeio::split(text, ',')) {
      const auto colon = column.find(':');
      // An empty heading becomes a space, because `Table` would print it as <none>.
      m_headings.push_back(colon == 0 ? " " : column.substr(0, colon));
      if (colon != std::string::npos) {
        paths.push_back(column.substr(colon + 1));
      }
    }
  } else if (const auto lines = kubeio::split(text, '\n'); lines.size() >= 2) {
    m_headings = words_of(lines[0]);
    paths = words_of(lines[1]);
  }
  if (paths.empty() || paths.size() != m_headings.size()) {
    return fail_usage(
        "each custom column needs a heading and a path",
        from_file ? "put the headings on the file's first line, and the paths on its second"
                  : "use, for example, -o custom-columns=NAME:.metadata.name,MODE:.spec.syncMode");
  }
  for (const auto& written : paths) {
    auto path = JsonPath::parse_path(written);
    if (!path) {
      return fail(path.error());
    }
    m_paths.push_back(std::move(*path));
  }
  return {};
}

Result<> ClusterPrinter::sort(Clusters& clusters) const {
  if (!m_sort_key) {
    return {};
  }
  std::map<std::string, Json> keys;  // A Cluster without the field gets null, which sorts first.
  for (const auto& cluster : clusters) {
    const auto found = m_sort_key->find(cluster.json(), JsonPath::Missing::skip);
    if (!found) {
      return fail(found.error());
    }
    if (!found->front().empty()) {
      keys[cluster.name()] = sort_key(*found->front().front());
    }
  }
  if (keys.empty() && clusters.size() > 1 && !m_started) {
    return fail({.cause = fmt::format("no cluster has the field {} to sort by", m_options.sort_by),
                 .next = "see the fields with -o yaml"});
  }
  std::stable_sort(clusters.begin(), clusters.end(), [&](const Object& a, const Object& b) {
    return keys[a.name()] < keys[b.name()];
  });
  return {};
}

Result<std::string> ClusterPrinter::list(Clusters clusters, kubeio::Time now) {
  if (is_table() || m_format == "name") {
    return each(std::move(clusters), now);
  }
  if (auto sorted = sort(clusters); !sorted) {
    return fail(sorted.error());
  }
  Json json;
  json["apiVersion"] = "v1";
  json["kind"] = "List";
  json["metadata"]["resourceVersion"] = "";
  json["items"] = Json::array();
  for (const auto& cluster : clusters) {
    json["items"].push_back(shown(cluster));
  }
  return document(json);
}

Result<std::string> ClusterPrinter::each(Clusters clusters, kubeio::Time now,
                                         const std::string& event) {
  if (auto sorted = sort(clusters); !sorted) {
    return fail(sorted.error());
  }
  if (is_table()) {
    return table(clusters, now, event);
  }
  std::string text;
  for (const auto& cluster : clusters) {
    if (m_format == "name") {
      text += printable_line(qualified_name(cluster)) + "\n";
      continue;
    }
    auto next = document(m_options.show_events ? Json{{"type", event}, {"object", shown(cluster)}}
                                               : shown(cluster));
    if (!next) {
      return next;
    }
    text += *next;
  }
  return text;
}

Result<Row> ClusterPrinter::custom_row(const Object& cluster) const {
  Row row;
  for (const auto& path : m_paths) {
    const auto found = path.find(cluster.json(), JsonPath::Missing::skip);
    if (!found) {
      return fail(found.error());
    }
    std::vector<std::string> values;
    for (const Json* value : found->front()) {
      values.push_back(cell_text(*value));
    }
    row.push_back(kubeio::join(values, ","));
  }
  return row;
}

Result<std::string> ClusterPrinter::table(const Clusters& clusters, kubeio::Time now,
                                          const std::string& event) {
  const bool custom = m_format == "custom-columns";
  std::vector<Row> rows;
  const auto add = [&](Row row, const std::string& first) {
    if (m_options.show_events) {
      row.insert(row.begin(), fmt::format("{:8}", first));  // Padded to the width of MODIFIED.
    }
    rows.push_back(std::move(row));
  };
  for (const auto& cluster : clusters) {
    if (!std::exchange(m_started, true) && !m_options.no_headers) {
      add(custom ? m_headings : m_options.columns.header(), "EVENT");
    }
    auto row = custom ? custom_row(cluster) : m_options.columns.row(cluster, now);
    if (!row) {
      return fail(row.error());
    }
    add(std::move(*row), event);
  }
  return rows.empty() ? "" : kubeio::join(m_table.lines(std::move(rows)), "\n") + "\n";
}

Json ClusterPrinter::shown(const Object& cluster) const {
  Json json = cluster.json();
  if (!m_options.show_managed_fields && kubeio::has(json, "metadata.managedFields")) {
    json["metadata"].erase("managedFields");
  }
  return json;
}

Result<std::string> ClusterPrinter::document(const Json& json) {
  const bool first = !std::exchange(m_started, true);
  if (m_format == "json") {
    return printable(kubeio::to_text(json, m_options.show_events ? -1 : k_indent)) + "\n";
  }
  if (m_format == "yaml") {
    return (first ? "" : "---\n") + kubeio::to_yaml(json);
  }
  if (m_format == "kyaml") {
    return printable(kubeio::to_kyaml(json));
  }
  if (m_format == "jsonpath") {
    return m_paths.front().render(json, m_options.missing);
  }
  const auto results = m_paths.front().find(json, m_options.missing);
  if (!results) {
    return fail(results.error());
  }
  std::string text;
  for (const auto& values : *results) {
    text += printable(kubeio::to_text(array_of(values), k_indent)) + "\n";
  }
  return text;
}

}  // namespace commands
