#include "commands/util/fleet_file.hpp"

#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace commands {
namespace {

using kubeio::Json;

constexpr int k_fleet_schema_version = 1;

class FleetReader {
 public:
  FleetReader(std::string file, kubeio::YamlLines lines)
      : m_file(std::move(file)), m_lines(std::move(lines)) {}

  std::vector<FleetEntry> read(const Json& document) {
    std::vector<FleetEntry> entries;
    if (!is_mapping(document, "", {"schemaVersion", "defaults", "members"})) {
      return entries;
    }
    if (const Json version = document.contains("schemaVersion") ? document["schemaVersion"]
                                                                : Json(k_fleet_schema_version);
        version != k_fleet_schema_version) {
      add_error("schemaVersion", "this release reads only schemaVersion 1",
                version.is_number() ? "upgrade musterctl" : "write it as a number, without quotes");
    }
    const Json& members = kubeio::at(document, "members");
    if (!members.is_array()) {
      add_error("members", "the file needs a list named members");
      return entries;
    }
    FleetEntry defaults;
    if (const Json& given = document["defaults"];
        !given.is_null() &&
        is_mapping(given, "defaults", {"mode", "provider", "region", "zones", "labels", "agent"})) {
      read_shared_fields(given, "defaults", defaults);
    }
    std::map<std::string, std::string> positions;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::string path = fmt::format("members.{}", i);
      const FleetEntry& entry = entries.emplace_back(read_member(members[i], path, defaults));
      const auto [first, is_new] = positions.emplace(entry.name, position_of(path + ".name"));
      if (!is_new && !entry.name.empty()) {
        add_error(path + ".name",
                  fmt::format("the name {} is also at {}", entry.name, first->second));
      }
    }
    return entries;
  }

  std::vector<Error> errors;

 private:
  /// Returns "FILE:LINE" for a path. A value that comes from a YAML alias has no line, and gets the
  /// line of its nearest parent.
  [[nodiscard]] std::string position_of(std::string path) const {
    while (!path.empty() && !m_lines.contains(path)) {
      const auto dot = path.rfind('.');
      path.resize(dot == std::string::npos ? 0 : dot);
    }
    return path.empty() ? m_file : fmt::format("{}:{}", m_file, m_lines.at(path));
  }

  void add_error(const std::string& path, std::string cause, std::string next = "") {
    errors.push_back({.kind = ErrorKind::usage,
                      .object = position_of(path),
                      .cause = std::move(cause),
                      .next = std::move(next)});
  }

  bool is_mapping(const Json& value, const std::string& path,
                  const std::vector<std::string>& keys) {
    const std::string known = "the valid keys here are " + kubeio::join(keys, ", ");
    if (!value.is_object()) {
      add_error(path, "a mapping is expected", known);
      return false;
    }
    for (const auto& [key, ignored] : value.items()) {
      if (!kubeio::contains(keys, key)) {
        add_error(path.empty() ? key : fmt::format("{}.{}", path, key),
                  fmt::format(R"(unknown key "{}")", key), known);
      }
    }
    return true;
  }

  std::string text(const Json& value, const std::string& path) {
    if (!value.is_string() && !value.is_null()) {
      add_error(path, "text is expected", value.is_structured() ? "" : "put it in quotes");
    }
    return kubeio::text_at(value, "");
  }

  std::string read_field(const Json& value, const std::string& path, const std::string& field,
                         FleetEntry& entry) {
    entry.field_positions[field] = position_of(path + "." + field);
    return text(value, path + "." + field);
  }

  /// Resolves a relative path against the file's folder.
  [[nodiscard]] std::string resolved(const std::string& path) const {
    return path.empty() || m_file == "-"
               ? path
               : (std::filesystem::path(m_file).parent_path() / path).string();
  }

  void record_positions(const Json& value, const std::string& path, const std::string& field,
                        FleetEntry& entry) {
    entry.field_positions[field] = position_of(path + "." + field);
    for (const auto& [key, inner] : value.items()) {
      record_positions(inner, path, fmt::format("{}.{}", field, key), entry);
    }
    for (std::size_t i = 0; value.is_array() && i < value.size(); ++i) {
      record_positions(value[i], path, fmt::format("{}.{}", field, i), entry);
    }
  }

  /// Reads the keys that `defaults` may have too. Mappings are merged into what `entry` has, and
  /// other values replace it.
  void read_shared_fields(const Json& given, const std::string& path, FleetEntry& entry) {
    for (const auto& [key, field] :
         {std::pair{"provider", &entry.provider}, {"region", &entry.region}}) {
      if (given.contains(key)) {
        *field = read_field(given[key], path, key, entry);
      }
    }
    if (const Json& mode = given["mode"]; !mode.is_null()) {
      entry.is_pull = kubeio::lower_case(mode.text()) == "pull";
      if (!entry.is_pull && kubeio::lower_case(mode.text()) != "push") {
        add_error(path + ".mode", "the mode " + kubeio::to_text(mode) + " is unknown",
                  "write push or pull");
      }
    }
    if (const Json& zones = given["zones"]; !zones.is_array() && !zones.is_null()) {
      add_error(path + ".zones", "a list is expected", "write zones: [a, b]");
    } else if (given.contains("zones")) {
      entry.zones.clear();
      for (const Json& zone : zones) {
        entry.zones.push_back(
            read_field(zone, path, fmt::format("zones.{}", entry.zones.size()), entry));
      }
    }
    const Json& labels = given["labels"];
    if (!labels.is_object() && !labels.is_null()) {
      add_error(path + ".labels", "a mapping is expected", "write labels: {tier: edge}");
    }
    for (const auto& [key, value] : labels.items()) {
      entry.labels[key] = read_field(value, path, "labels." + key, entry);
    }
    if (Json agent = given["agent"]; agent.is_object()) {
      record_positions(agent, path, "agent", entry);
      if (const std::string file = kubeio::text_at(agent, "patchFile"); !file.empty()) {
        agent["patchFile"] = resolved(file);
      }
      entry.agent.merge_patch(std::move(agent));
    } else if (!agent.is_null()) {
      add_error(path + ".agent", "a mapping is expected", "write agent: {image: IMAGE}");
    }
  }

  FleetEntry read_member(const Json& member, const std::string& path, FleetEntry entry) {
    entry.position = position_of(path);
    if (!is_mapping(member, path,
                    {"name", "mode", "kubeconfig", "context", "outputDir", "endpoint", "provider",
                     "region", "zones", "labels", "agent"})) {
      return entry;
    }
    for (const auto& [key, field] : {std::pair{"name", &entry.name},
                                     {"kubeconfig", &entry.kubeconfig},
                                     {"context", &entry.context},
                                     {"outputDir", &entry.output_dir},
                                     {"endpoint", &entry.api_endpoint}}) {
      *field = read_field(member[key], path, key, entry);
    }
    entry.kubeconfig = resolved(entry.kubeconfig);
    entry.output_dir = resolved(entry.output_dir);
    read_shared_fields(member, path, entry);
    if (!kubeio::has(member, "name")) {
      add_error(path, "this member has no name");
    }
    for (const std::string key : {"agent", "outputDir"}) {
      if (!entry.is_pull && kubeio::has(member, key)) {
        add_error(fmt::format("{}.{}", path, key), "only a pull member has " + key,
                  "add mode: pull");
      }
    }
    if (!entry.output_dir.empty() && !(entry.kubeconfig + entry.context).empty()) {
      add_error(
          path + ".outputDir",
          "a member is either invited into outputDir, or reached by its kubeconfig and context",
          "leave out one of them");
    }
    return entry;
  }

  std::string m_file;
  kubeio::YamlLines m_lines;
};

}  // namespace

tl::expected<std::vector<FleetEntry>, std::vector<Error>> parse_fleet_file(
    std::string_view text, const std::string& file) {
  kubeio::YamlLines lines;
  const auto document = kubeio::parse_yaml(text, lines);
  const auto all = kubeio::parse_yaml_documents(text);
  if (!document || !all || all->size() > 1) {
    Error error = !document ? document.error()
                  : !all    ? all.error()
                            : kubeio::usage_error("the file has more than one YAML document",
                                                  "put every member into one list");
    error.object = file;
    return tl::unexpected(std::vector{error});
  }
  FleetReader reader(file, std::move(lines));
  auto entries = reader.read(*document);
  if (!reader.errors.empty()) {
    return tl::unexpected(std::move(reader.errors));
  }
  return entries;
}

}  // namespace commands
