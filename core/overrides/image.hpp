#pragma once

#include <string>

#include "core/api/aliases.hpp"

// Splits and checks the name of a container image. Karmada's counterpart is pkg/util/imageparser.
namespace core {

struct Image {
  std::string registry;
  std::string repository;
  std::string tag;
  std::string digest;
};

/// Accepts any text. A part that the text lacks is empty.
[[nodiscard]] Image parse_image(const std::string& text);
[[nodiscard]] std::string format_image(const Image& image);
[[nodiscard]] bool is_tag(const std::string& text);
[[nodiscard]] bool is_digest(const std::string& text);

/// Returns a usage error, which starts with `what`, for a name that no kubelet could pull.
[[nodiscard]] Result<> check_image(const std::string& what, const std::string& text);

}  // namespace core
