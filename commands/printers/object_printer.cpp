#include "commands/printers/object_printer.hpp"

#include <algorithm>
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

Json array_of(const JsonPath::Values& values) {
  Json array = Json::array();
  for (const Json* value : values) {
    array.push_back(*value);
  }
  return array;
}

}  // namespace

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

Result<ObjectPrinter> ObjectPrinter::make(PrintOptions options) {
  ObjectPrinter printer;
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

Result<> ObjectPrinter::read_format() {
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

Result<> ObjectPrinter::read_columns(const std::string& text, bool from_file) {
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

Result<> ObjectPrinter::sort(Objects& objects, const Layout& layout) const {
  if (!m_sort_key) {
    return {};
  }
  std::vector<std::pair<Json, Object>> keyed;  // A missing field gives null, which sorts first.
  bool has_field = false;
  for (const auto& object : objects) {
    const auto found = m_sort_key->find(object.json(), JsonPath::Missing::skip);
    if (!found) {
      return fail(found.error());
    }
    has_field = has_field || !found->front().empty();
    keyed.emplace_back(found->front().empty() ? Json() : sort_key(*found->front().front()), object);
  }
  if (!has_field && objects.size() > 1 && !m_started) {
    return fail(
        {.cause = fmt::format("no {} has the field {} to sort by", layout.noun, m_options.sort_by),
         .next = "see the fields with -o yaml"});
  }
  std::stable_sort(keyed.begin(), keyed.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::transform(keyed.begin(), keyed.end(), objects.begin(),
                 [](const auto& entry) { return entry.second; });
  return {};
}

Result<std::string> ObjectPrinter::list(Objects objects, const Layout& layout) {
  if (is_table() || m_format == "name") {
    return each(std::move(objects), layout);
  }
  if (auto sorted = sort(objects, layout); !sorted) {
    return fail(sorted.error());
  }
  Json json;
  json["apiVersion"] = "v1";
  json["kind"] = "List";
  json["metadata"]["resourceVersion"] = "";
  json["items"] = Json::array();
  for (const auto& object : objects) {
    json["items"].push_back(shown(object));
  }
  return document(json);
}

Result<std::string> ObjectPrinter::each(Objects objects, const Layout& layout,
                                        const std::string& event) {
  if (auto sorted = sort(objects, layout); !sorted) {
    return fail(sorted.error());
  }
  if (is_table()) {
    return table(objects, layout, event);
  }
  std::string text;
  for (const auto& object : objects) {
    if (m_format == "name") {
      text += printable_line(layout.qualified_name(object)) + "\n";
      continue;
    }
    auto next = document(m_options.show_events ? Json{{"type", event}, {"object", shown(object)}}
                                               : shown(object));
    if (!next) {
      return next;
    }
    text += *next;
  }
  return text;
}

Result<Row> ObjectPrinter::custom_row(const Object& object) const {
  Row row;
  for (const auto& path : m_paths) {
    const auto found = path.find(object.json(), JsonPath::Missing::skip);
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

Result<std::string> ObjectPrinter::table(const Objects& objects, const Layout& layout,
                                         const std::string& event) {
  const bool custom = m_format == "custom-columns";
  const Row& header = custom ? m_headings : layout.header;
  std::vector<Row> rows;
  const auto add = [&](Row row, const std::string& first) {
    if (m_options.show_events) {
      row.insert(row.begin(), fmt::format("{:8}", first));  // Padded to the width of MODIFIED.
    }
    rows.push_back(std::move(row));
  };
  for (const auto& object : objects) {
    m_started = true;
    if (m_printed_header != header && !m_options.no_headers) {
      m_printed_header = header;
      add(header, "EVENT");
    }
    auto row = custom ? custom_row(object) : layout.row(object);
    if (!row) {
      return fail(row.error());
    }
    add(std::move(*row), event);
  }
  return rows.empty() ? "" : kubeio::join(m_table.lines(std::move(rows)), "\n") + "\n";
}

Json ObjectPrinter::shown(const Object& object) const {
  Json json = object.json();
  if (!m_options.show_managed_fields && kubeio::has(json, "metadata.managedFields")) {
    json["metadata"].erase("managedFields");
  }
  return json;
}

Result<std::string> ObjectPrinter::document(const Json& json) {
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
