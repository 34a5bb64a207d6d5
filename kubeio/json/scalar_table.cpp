#include "kubeio/json/scalar_table.hpp"

#include "kubeio/json/json.hpp"
#include "kubeio/json/library.hpp"

namespace kubeio {
namespace {

/// Returns `text` with `replace` applied to every number, and to every string that is not a key.
template <class Replace>
std::string with_scalars_replaced(std::string_view text, Replace replace) {
  std::string result;
  while (!text.empty()) {
    const std::string token(take_json_token(text));
    const bool is_scalar = token.find_first_of("\"-0123456789") == 0;
    const auto next = is_scalar ? text.find_first_not_of(" \t\r\n") : std::string_view::npos;
    const bool is_key = next != std::string_view::npos && text[next] == ':';
    result += is_scalar && !is_key ? replace(token) : token;
  }
  return result;
}

/// Whether the scalar follows JSON's grammar. nlohmann-json also rejects huge numbers and unpaired
/// surrogates, so those are made harmless before the library checks the scalar.
bool is_valid_scalar(std::string scalar) {
  if (scalar.starts_with('"')) {
    for (auto i = scalar.find("\\u"); i != std::string::npos; i = scalar.find("\\u", i + 1)) {
      if (scalar[i + 2] == 'd' || scalar[i + 2] == 'D') {
        scalar[i + 2] = '0';
      }
    }
  } else {
    // Keep two digits of each run of digits: enough to detect a leading zero, too few to overflow.
    std::size_t run = 0;
    std::string shortened;
    for (const char c : scalar) {
      run = c >= '0' && c <= '9' ? run + 1 : 0;
      shortened.append(run <= 2 ? 1 : 0, c);
    }
    scalar = shortened;
  }
  return nlohmann::json::accept(scalar);
}

}  // namespace

Result<std::string> ScalarTable::extract(std::string_view json_text) {
  bool is_valid = true;
  std::string indexed = with_scalars_replaced(json_text, [&](const std::string& scalar) {
    is_valid = is_valid && is_valid_scalar(scalar);
    m_scalars.push_back(scalar);
    return " " + std::to_string(m_scalars.size() - 1) + " ";
  });
  if (is_valid && parse_json(indexed)) {
    return indexed;
  }
  const auto original = parse_json(json_text);  // Parsed again to find the position of the error.
  return fail(original ? Error{.cause = "not valid JSON"} : original.error());
}

std::string ScalarTable::restore(std::string_view json_text) const {
  return with_scalars_replaced(
      json_text, [this](const std::string& index) { return m_scalars.at(std::stoul(index)); });
}

}  // namespace kubeio
