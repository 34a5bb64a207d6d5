#include "commands/util/interpret_inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include <fmt/core.h>
#include <glob.h>

#include "kubeio/base/encoding.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/yaml/located.hpp"

namespace commands {
namespace {

using core::InputValue;
using kubeio::Json;

tl::unexpected<Error> bad_input(std::string where, std::string cause, Hint next = {}) {
  return fail({.kind = ErrorKind::usage,
               .object = std::move(where),
               .cause = std::move(cause),
               .next = std::move(next)});
}

/// A path that exists or matches nothing is returned as it is.
std::vector<std::string> glob_matches(const std::string& path) {
  std::error_code ignored;
  glob_t found{};
  std::vector<std::string> matches{path};
  if (!std::filesystem::exists(path, ignored) && glob(path.c_str(), 0, nullptr, &found) == 0) {
    matches.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return matches;
}

Result<std::vector<std::string>> manifests_in_folder(const std::string& folder, bool is_recursive) {
  std::vector<std::string> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (!is_recursive) {
      entry.disable_recursion_pending();
    }
    std::error_code ignored;  // Reading the file gives the cause.
    if (!entry->is_directory(ignored) &&
        kubeio::contains({".json", ".yaml", ".yml"},
                         kubeio::lower_case(entry->path().extension().string()))) {
      files.push_back(entry->path());
    }
  }
  if (error) {
    return bad_input(folder, "cannot list it: " + kubeio::lower_case(error.message()),
                     "check the permissions of the folder and of those in it");
  }
  if (files.empty()) {
    return bad_input(
        folder, "the folder has no .yaml, .yml or .json file",
        is_recursive ? "check the path" : "check the path; -R makes -f read subfolders");
  }
  std::sort(files.begin(), files.end());
  return files;
}

void add_unless_list(InputValue value, std::vector<InputValue>& values) {
  const Json& json = value.json;
  const std::string& kind = kubeio::text_at(json, "kind");
  const bool is_list = kind == "List" ? json["items"].is_array() || json["items"].is_null()
                                      : kind.ends_with("List") && json["items"].is_array();
  if (!is_list && !json.is_array()) {
    values.push_back(std::move(value));
    return;
  }
  const std::string key = is_list ? "items" : "";
  for (std::size_t i = 0; i < kubeio::at(json, key).size(); ++i) {
    add_unless_list(value.item(key, i), values);
  }
}

Result<> read_input_file(const std::string& path, std::vector<InputValue>& values) {
  const std::string name = path == "-" ? "STDIN" : path;
  const auto bytes = kubeio::read_file(path == "-" ? "/dev/stdin" : path);
  if (!bytes) {
    return fail(bytes.error());
  }
  auto documents = kubeio::parse_located_yaml(*bytes);
  if (!documents) {
    return bad_input(name, documents.error().cause, documents.error().next);
  }
  const auto text = std::make_shared<const std::string>(kubeio::decode_text(*bytes).utf8);
  for (auto& [json, lines] : *documents) {
    add_unless_list({json, name, text, std::make_shared<const kubeio::YamlLines>(std::move(lines))},
                    values);
  }
  return {};
}

Result<std::vector<std::string>> input_files(const std::string& path, bool is_recursive) {
  if (path.starts_with("http://") || path.starts_with("https://")) {
    // The error leaves out the URL, which may hold a token.
    return kubeio::fail_usage("interpret works offline, and reads no URL",
                              "download the file, or pipe it in and give - as the file's name");
  }
  std::vector<std::string> files;
  for (const std::string& match : glob_matches(path)) {
    std::error_code ignored;
    auto found = match != "-" && std::filesystem::is_directory(match, ignored)
                     ? manifests_in_folder(match, is_recursive)
                     : std::vector{match};
    if (!found) {
      return found;
    }
    files.insert(files.end(), found->begin(), found->end());
  }
  return files;
}

Result<std::vector<InputValue>> read_one_path(const std::string& path) {
  std::vector<Error> errors;
  auto values = read_input_values({path}, false, errors);
  if (!errors.empty()) {
    return fail(errors.front());
  }
  return values;
}

/// Leaves out the fields that Go omits when they are empty.
Result<Json> read_status_item(const InputValue& value, std::vector<core::Note>& warnings) {
  const std::map<std::string, Json> zero_values{{"clusterName", ""},
                                                {"status", Json::object()},
                                                {"applied", false},
                                                {"appliedMessage", ""},
                                                {"health", ""}};
  constexpr const char* k_keys =
      "a status item has clusterName, status, applied, appliedMessage and health";
  if (!value.json.is_object()) {
    return bad_input(value.position(), "a status item must be a mapping", k_keys);
  }
  Json item;
  item["clusterName"] = "";
  for (const auto& [key, field] : value.json.items()) {
    const auto zero = zero_values.find(key);
    if (zero == zero_values.end()) {
      warnings.push_back({.object = value.position(key),
                          .reason = fmt::format("the unknown key \"{}\" is ignored", key),
                          .next = k_keys});
    } else if (field.type() != zero->second.type() && !field.is_null()) {
      return bad_input(value.position(key),
                       fmt::format("{} must be of the type {}", key, zero->second.type_name()));
    } else if (field.is_object() || (!field.is_null() && field != zero->second)) {
      item[key] = field;
    }
  }
  return item;
}

}  // namespace

std::vector<InputValue> read_input_values(const std::vector<std::string>& paths, bool is_recursive,
                                          std::vector<Error>& errors) {
  std::vector<InputValue> values;
  for (const std::string& path : paths) {
    const auto files = input_files(path, is_recursive);
    if (!files) {
      errors.push_back(files.error());
      continue;
    }
    for (const std::string& file : *files) {
      const auto read = read_input_file(file, values);
      if (!read && read.error().kind == ErrorKind::interrupted) {
        errors = {read.error()};
        return {};
      }
      if (!read) {
        errors.push_back(read.error());
      }
    }
  }
  return values;
}

Result<Json> read_input_object(const Arguments& args, const std::string& flag) {
  const auto values = read_one_path(args.text(flag));
  if (!values) {
    return fail(values.error());
  }
  if (values->size() != 1) {
    return kubeio::fail_usage(fmt::format("--{} takes one object, but {} has {}", flag,
                                          args.text(flag) == "-" ? "stdin" : args.text(flag),
                                          values->size()));
  }
  const InputValue& value = values->front();
  if (kubeio::text_at(value.json, "apiVersion").empty() ||
      kubeio::text_at(value.json, "kind").empty()) {
    return bad_input(value.position(), "the object needs an apiVersion and a kind",
                     "give the whole object, since those two fields select its customization");
  }
  return value.json;
}

Result<Json> read_status_items(const std::string& path, std::vector<core::Note>& warnings) {
  const auto values = read_one_path(path);
  if (!values) {
    return fail(values.error());
  }
  Json items = Json::array();
  for (const InputValue& value : *values) {
    auto item = read_status_item(value, warnings);
    if (!item) {
      return item;
    }
    items.push_back(std::move(*item));
  }
  return items;
}

}  // namespace commands
