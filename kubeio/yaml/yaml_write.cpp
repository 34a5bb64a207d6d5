#include <algorithm>

#include <yaml-cpp/binary.h>
#include <yaml-cpp/emitter.h>

#include "kubeio/yaml/quoting.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace kubeio {
namespace {

/// yaml-cpp's emitter quotes most strings that would break the syntax, but not those that would be
/// read as another type.
bool needs_quotes(const std::string& text) {
  return is_typed_without_quotes(text) || has_indicator(text) ||
         std::any_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c > '~'; });
}

/// The emitter does not escape these characters, and Go rejects them or reads them as line breaks.
bool needs_escapes(const std::string& text) {
  const auto characters = {"\x7f", "\u2028", "\u2029"};
  return std::any_of(characters.begin(), characters.end(), [&](const char* character) {
    return text.find(character) != std::string::npos;
  });
}

/// Unicode's noncharacters are U+FDD0 to U+FDEF, and the last two code points of each plane. The
/// emitter would replace them with U+FFFD.
bool has_noncharacter(std::string_view text) {
  for (std::size_t i = 2; i < text.size(); ++i) {
    const auto byte = [&](std::size_t back) { return static_cast<unsigned char>(text[i - back]); };
    if (((byte(2) & 0x8FU) == 0x8FU && byte(1) == 0xBF && (byte(0) == 0xBE || byte(0) == 0xBF)) ||
        (byte(2) == 0xEF && byte(1) == 0xB7 && byte(0) >= 0x90 && byte(0) <= 0xAF)) {
      return true;
    }
  }
  return false;
}

void emit_string(YAML::Emitter& out, const std::string& text) {
  if (has_noncharacter(text)) {
    out << YAML::Binary(reinterpret_cast<const unsigned char*>(text.data()), text.size());
    return;
  }
  if (needs_escapes(text)) {
    out << YAML::EscapeNonAscii;
  }
  if (needs_quotes(text)) {
    out << YAML::DoubleQuoted;
  }
  out << text;
}

void emit(YAML::Emitter& out, const Json& json) {
  if (json.is_structured() && json.empty()) {
    out << YAML::Flow;
  }
  if (json.is_object()) {
    out << YAML::BeginMap;
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      // YAML limits a key without `?` to 1024 characters, but the emitter checks the length before
      // escaping, which can make the key longer.
      if (constexpr std::size_t k_always_fits = 250; entry.key().size() > k_always_fits) {
        out << YAML::LongKey;
      }
      emit_string(out, entry.key());
      emit(out, *entry);
    }
    out << YAML::EndMap;
  } else if (json.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : json) {
      emit(out, item);
    }
    out << YAML::EndSeq;
  } else if (json.is_string()) {
    emit_string(out, json.text());
  } else if (json.is_null()) {
    out << YAML::LowerNull << YAML::Null;
  } else {
    out << to_text(json);
  }
}

}  // namespace

std::string to_yaml(const Json& json) {
  YAML::Emitter out;
  emit(out, json);
  return std::string(out.c_str(), out.size()) + "\n";
}

}  // namespace kubeio
