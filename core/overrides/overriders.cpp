#include "core/overrides/overriders.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/helper/json_edit.hpp"
#include "core/overrides/image.hpp"
#include "core/overrides/json_patch.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr auto k_not_found = std::string::npos;

/// The component `Tag` covers both the tag and the digest, because a container runtime ignores a
/// new tag while the old digest remains. As in Karmada, a value that is neither a valid tag nor a
/// valid digest changes nothing.
void override_tag(Image& image, const std::string& verb, const std::string& given) {
  const std::string& current = image.tag.empty() ? image.digest : image.tag;
  const std::string value = verb == "add" ? current + given : given;
  const auto sign = value.find('@');
  const std::string tag = value.substr(0, sign);
  const std::string digest = sign == k_not_found ? value : value.substr(sign + 1);
  const bool is_valid =
      sign == k_not_found ? is_tag(tag) || is_digest(digest) : is_tag(tag) && is_digest(digest);
  if (verb == "remove") {
    image.tag = image.digest = "";
  } else if (is_valid && (verb != "add" || !given.empty())) {
    image.tag = is_tag(tag) ? tag : "";
    image.digest = is_digest(digest) ? digest : "";
  }
}

Result<> rewrite_image(std::string* text, const Json& overrider) {
  if (text == nullptr || text->empty()) {
    return fail({.cause = "its imageOverrider finds no image to change"});
  }
  Image image = parse_image(*text);
  const std::string component = text_at(overrider, "component");
  const std::string verb = text_at(overrider, "operator");
  if (component != "Registry" && component != "Repository" && component != "Tag") {
    return fail({.cause = fmt::format("an image has no component \"{}\"", component)});
  }
  const std::string& value = text_at(overrider, "value");
  if (component == "Tag") {
    override_tag(image, verb, value);
  } else {
    std::string& part = component == "Registry" ? image.registry : image.repository;
    part = (verb == "add" ? part : "") + (verb == "remove" ? "" : value);
  }
  *text = format_image(image);
  return {};
}

/// The containers that overriders apply to. As in Karmada, the kind is matched without its API
/// group, and neither init containers nor CronJobs are covered.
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

void override_command_or_args(Json& object, const char* field, const Json& overrider) {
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

void override_metadata_map(Json& object, const char* path, const Json& overrider) {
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
    override_command_or_args(object, "command", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "argsOverrider")) {
    override_command_or_args(object, "args", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "labelsOverrider")) {
    override_metadata_map(object, "metadata.labels", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "annotationsOverrider")) {
    override_metadata_map(object, "metadata.annotations", *overrider);
  }
  for (const Json* overrider : items_at(overriders, "fieldOverrider")) {
    if (auto done = override_field(object, *overrider); !done) {
      return done;
    }
  }
  return apply_patch(object, at(overriders, "plaintext"));
}

}  // namespace core
