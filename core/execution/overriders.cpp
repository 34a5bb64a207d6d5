#include "core/execution/overriders.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "core/execution/json_edit.hpp"
#include "core/execution/patches.hpp"
#include "kubeio/text.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::items_at;
using kubeio::text_at;

constexpr auto k_not_found = std::string::npos;

struct Image {
  std::string registry;
  std::string repository;
  std::string version;  ///< A tag, or a digest, which has a colon.
};

/// As in Karmada, a tag displaces a digest.
Image parse_image(const std::string& text) {
  const auto digest = text.find('@');
  std::string name = text.substr(0, digest);
  Image image{.version = digest == k_not_found ? "" : text.substr(digest + 1)};
  if (const auto last = name.find_last_of(":/"); last != k_not_found && name[last] == ':') {
    image.version = name.substr(last + 1);
    name.erase(last);
  }
  const auto slash = name.find('/');
  const std::string first = name.substr(0, slash);
  if (slash != k_not_found && (first.find_first_of(".:") != k_not_found || first == "localhost")) {
    image.registry = first;
    name.erase(0, slash + 1);
  }
  image.repository = name;
  return image;
}

bool is_tag_or_digest(const std::string& text) {
  const auto colon = text.find(':');
  if (colon != k_not_found) {
    return colon > 0 && text.size() - colon > 32 &&
           text.find_first_not_of("0123456789abcdefABCDEF", colon + 1) == k_not_found;
  }
  return !text.empty() && text.size() <= 128 && text[0] != '.' && text[0] != '-' &&
         std::all_of(text.begin(), text.end(), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
         });
}

Result<> rewrite_image(std::string* text, const Json& overrider) {
  if (text == nullptr || text->empty()) {
    return fail({.cause = "there is no image where it looks for one"});
  }
  Image image = parse_image(*text);
  const std::string component = text_at(overrider, "component");
  const std::string verb = text_at(overrider, "operator");
  if (component != "Registry" && component != "Repository" && component != "Tag") {
    return fail({.cause = fmt::format("an image has no component \"{}\"", component)});
  }
  std::string& part = component == "Registry" ? image.registry
                      : component == "Tag"    ? image.version
                                              : image.repository;
  const std::string value = (verb == "add" ? part : "") + text_at(overrider, "value");
  if (verb == "remove") {
    part.clear();
  } else if (component != "Tag" || is_tag_or_digest(value)) {
    part = value;
  }
  *text = (image.registry.empty() ? "" : image.registry + "/") + image.repository;
  if (!image.version.empty()) {
    *text += (image.version.find(':') == k_not_found ? ":" : "@") + image.version;
  }
  return {};
}

/// Karmada goes by the kind's name alone, and looks at neither init containers nor CronJobs.
std::vector<Json*> containers_of(Json& object) {
  const std::string kind = text_at(object, "kind");
  const char* path = kind == "Pod" ? "spec" : "spec.template.spec";
  std::vector<Json*> containers;
  if (kubeio::contains({"Pod", "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job"},
                       kind) &&
      at(at(object, path), "containers").is_array()) {
    for (Json& container : object_at(object, path)["containers"]) {
      containers.push_back(&object_at(container, ""));
    }
  }
  return containers;
}

Result<> override_images(Json& object, const Json& overrider) {
  if (kubeio::has(overrider, "predicate")) {
    return rewrite_image(string_at(object, text_at(overrider, "predicate.path")), overrider);
  }
  for (Json* container : containers_of(object)) {
    if (auto done = rewrite_image(string_at(*container, "/image"), overrider); !done) {
      return done;
    }
  }
  return {};
}

void override_words(Json& object, const char* field, const Json& overrider) {
  const auto given = kubeio::texts_at(overrider, "value");
  for (Json* container : containers_of(object)) {
    if (text_at(*container, "name") != text_at(overrider, "containerName")) {
      continue;
    }
    auto words = kubeio::texts_at(*container, field);
    if (text_at(overrider, "operator") == "add") {
      words.insert(words.end(), given.begin(), given.end());
    } else if (text_at(overrider, "operator") == "remove") {
      std::erase_if(words, [&](const std::string& word) { return kubeio::contains(given, word); });
    }
    (*container)[field] = words;
  }
}

void override_entries(Json& object, const char* path, const Json& overrider) {
  const std::string verb = text_at(overrider, "operator");
  for (const auto& [key, value] : kubeio::map_at(overrider, "value")) {
    if (verb == "remove") {
      erase_at(object, path, {key.c_str()});
    } else if (verb == "add" || at(object, path).contains(key)) {
      object_at(object, path)[key] = value;
    }
  }
}

}  // namespace

Result<> apply_overriders(Json& object, const Json& overriders) {
  for (const Json* overrider : items_at(overriders, "imageOverrider")) {
    if (auto done = override_images(object, *overrider); !done) {
      return done;
    }
  }
  for (const Json* overrider : items_at(overriders, "commandOverrider")) {
    override_words(object, "command", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "argsOverrider")) {
    override_words(object, "args", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "labelsOverrider")) {
    override_entries(object, "metadata.labels", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "annotationsOverrider")) {
    override_entries(object, "metadata.annotations", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "fieldOverrider")) {
    if (auto done = override_field(object, *overrider); !done) {
      return done;
    }
  }
  return apply_patch(object, at(overriders, "plaintext"), "path");
}

}  // namespace core
