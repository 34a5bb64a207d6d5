#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The hash that Karmada uses in the names that it generates.
namespace core {

/// 32-bit FNV-1a. Karmada uses this hash to generate names and to break ties.
constexpr std::uint32_t fnv1a(std::string_view bytes) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  }
  return hash;
}

/// The hash as it appears in a generated name: its decimal digits, encoded as apimachinery's
/// SafeEncodeString does so that they cannot spell a word.
inline std::string name_hash(std::string_view bytes) {
  std::string text = std::to_string(fnv1a(bytes));
  for (char& digit : text) {
    digit = std::string_view("456789bcdf")[digit - '0'];
  }
  return text;
}

}  // namespace core
