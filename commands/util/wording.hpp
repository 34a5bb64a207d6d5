#pragma once

#include <string>
#include <vector>

#include "kubeio/base/text.hpp"
#include "kubeio/meta/api.hpp"

// The wording that a command's output and a daemon's log share.
namespace commands {

[[nodiscard]] inline std::string verb_name(kubeio::Verb verb) {
  switch (verb) {
    case kubeio::Verb::create:
      return "create";
    case kubeio::Verb::update:
      return "update";
    case kubeio::Verb::patch:
      return "patch";
    case kubeio::Verb::remove:
      break;
  }
  return "delete";
}

/// "member1: Secret ns/x: the text". An empty part is left out.
[[nodiscard]] inline std::string message_about(const std::string& cluster,
                                               const std::string& object, const std::string& text) {
  std::vector<std::string> parts{cluster, object, text};
  std::erase(parts, "");
  return kubeio::join(parts, ": ");
}

}  // namespace commands
