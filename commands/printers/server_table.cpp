#include "commands/printers/server_table.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "commands/printers/label_columns.hpp"
#include "core/api/names.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/table_row.hpp"

namespace commands {
namespace {

/// Karmada's metrics adapter marks the objects that it collects from members in the same way.
constexpr const char* k_source_annotation = "resource.karmada.io/query-from-cluster";
constexpr const char* k_control_plane_cell = "Karmada";

struct ServerCell {
  std::pair<std::string, int> column;
  std::string text;
};

std::vector<ServerCell> visible_cells(const kubeio::Object& object, const ColumnOptions& options,
                                      kubeio::Time now) {
  const auto columns = kubeio::table_columns(object);
  if (columns.empty()) {
    const auto created = object.meta().created;
    return {{{"NAME", 0}, options.show_kind ? kind_and_name(object) : object.name()},
            {{"AGE", 0}, created == kubeio::Time{} ? "<unknown>" : age_text(now - created)}};
  }
  const auto values = kubeio::table_cells(object);
  std::map<std::string, int> repeats;
  std::vector<ServerCell> cells;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (options.wide || kubeio::integer_at(*columns[i], "priority") == 0) {
      const std::string heading = column_heading(kubeio::text_at(*columns[i], "name"));
      std::string text = i < values.size() && !values[i]->is_null() ? cell_text(*values[i]) : "";
      if (options.show_kind && kubeio::text_at(*columns[i], "format") == "name") {
        text = kind_and_name(object);
      }
      cells.push_back({{heading, repeats[heading]++}, std::move(text)});
    }
  }
  return cells;
}

const char* adoption_of(const kubeio::Object& object) {
  if (object.annotation(k_source_annotation) == k_control_plane_cell) {
    return "-";
  }
  return object.label(core::k_managed_label) == "true" ? "Y" : "N";
}

/// Puts the cluster after the first of the server's cells, which is usually the name.
void insert_cluster(Row& cells, const std::string& cluster) {
  cells.insert(cells.empty() ? cells.end() : cells.begin() + 1, cluster);
}

}  // namespace

kubeio::Object with_cluster_annotation(const core::FoundObject& found) {
  kubeio::Json json = found.object.json();
  kubeio::Json& annotations = json["metadata"]["annotations"];
  if (!annotations.is_object()) {
    annotations = kubeio::Json::object();
  }
  annotations[k_source_annotation] =
      found.cluster == core::k_control_plane.cluster ? k_control_plane_cell : found.cluster;
  return kubeio::Object(std::move(json));
}

std::string kind_and_name(const kubeio::Object& object) {
  const std::string group = kubeio::ResourceType{object.text("apiVersion")}.group();
  return kubeio::lower_case(object.text("kind")) + (group.empty() ? "" : "." + group) + "/" +
         object.name();
}

ServerTable::ServerTable(ColumnOptions options, bool all_namespaces)
    : m_options(std::move(options)), m_all_namespaces(all_namespaces) {}

kubeio::Object ServerTable::add(const core::FoundObject& found) {
  m_has_namespace = m_has_namespace || (m_all_namespaces && found.type.namespaced);
  // A member's Pods are rarely Karmada's own, so karmadactl has this column only with `-o wide`.
  m_has_adoption = m_options.wide || found.type.plural != "pods";
  for (ServerCell& cell : visible_cells(found.object, m_options, {})) {
    if (std::find(m_columns.begin(), m_columns.end(), cell.column) == m_columns.end()) {
      m_columns.push_back(std::move(cell.column));
    }
  }
  return with_cluster_annotation(found);
}

Layout ServerTable::layout(kubeio::Time now) const {
  return {.header = header(),
          .row = [this, now](const kubeio::Object& object) { return row(object, now); },
          .qualified_name = kind_and_name};
}

Row ServerTable::header() const {
  Row cells;
  for (const auto& column : m_columns) {
    cells.push_back(column.first);
  }
  insert_cluster(cells, "CLUSTER");
  if (m_has_namespace) {
    cells.insert(cells.begin(), "NAMESPACE");
  }
  if (m_has_adoption) {
    cells.emplace_back("ADOPTION");
  }
  for (const std::string& key : m_options.labels) {
    cells.push_back(label_heading(key));
  }
  if (m_options.show_labels) {
    cells.emplace_back("LABELS");
  }
  return cells;
}

Row ServerTable::row(const kubeio::Object& object, kubeio::Time now) const {
  Row cells(m_columns.size());
  for (ServerCell& cell : visible_cells(object, m_options, now)) {
    const auto column = std::find(m_columns.begin(), m_columns.end(), cell.column);
    cells.at(column - m_columns.begin()) = std::move(cell.text);
  }
  insert_cluster(cells, object.annotation(k_source_annotation));
  if (m_has_namespace) {
    cells.insert(cells.begin(), object.ns());
  }
  if (m_has_adoption) {
    cells.emplace_back(adoption_of(object));
  }
  for (const std::string& key : m_options.labels) {
    cells.push_back(object.label(key));
  }
  if (m_options.show_labels) {
    cells.push_back(all_labels(object));
  }
  return cells;
}

}  // namespace commands
