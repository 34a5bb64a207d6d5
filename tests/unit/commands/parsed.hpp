#pragma once

#include <string>

#include "kubeio/meta/object.hpp"

// Parses the JSON that the tests of commands and of the CLI use as input, or get as output.
namespace testing {

/// Throws, and so fails the test, unless the text is exactly one JSON document.
inline kubeio::Object parsed(const std::string& text) {
  return kubeio::Object(kubeio::parse_json(text).value());
}

}  // namespace testing
