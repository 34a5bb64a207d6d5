#include "kubeio/json/scalar_table.hpp"

#include <algorithm>

#include "kubeio/json/json.hpp"
#include "kubeio/json/library.hpp"

namespace kubeio {
namespace {

/// Returns the offset just past the string or number that begins at `start`.
std::size_t end_of_scalar(std::string_view text, std::size_t start) {
  if (text[start] != '"') {
    return std::min(text.find_first_not_of("+-.0123456789eE", start), text.size());
  }
  std::size_t end = start + 1;
  while (end < text.size() && text[end] != '"') {
    end += text[end] == '\\' ? 2 : 1;
  }
  return std::min(end + 1, text.size());
}

/// Returns `text` with `replace` applied to every number, and to every string that is not a key.
template <class Replace>
std::string with_scalars_replaced(std::string_view text, Replace replace) {
  std::string result;
  for (std::size_t done = 0; done < text.size();) {
    const auto start = std::min(text.find_first_of("\"-0123456789", done), text.size());
    result += text.substr(done, start - done);
    if (start == text.size()) {
      break;
    }
    done = end_of_scalar(text, start);
    const std::string scalar(text.substr(start, done - start));
    const auto next = text.find_first_not_of(" \t\r\n", done);
    result += next != std::string_view::npos && text[next] == ':' ? scalar : replace(scalar);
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
