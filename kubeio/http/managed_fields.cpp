#include "kubeio/http/managed_fields.hpp"

#include "kubeio/json/json.hpp"

namespace kubeio::remote {
namespace {

/// Scans JSON text for strings and brackets, and tracks the nesting depth.
class TokenScanner {
 public:
  explicit TokenScanner(std::string_view text) : m_text(text) {}

  /// Returns the next bracket, or the next string with its quotes. Empty at the end of the text.
  std::string_view next() {
    for (; m_at < m_text.size(); ++m_at) {
      const char c = m_text[m_at];
      if (c == '"') {
        std::string_view rest = m_text.substr(m_at);
        const std::string_view quoted = take_json_token(rest);
        m_at += quoted.size();
        return quoted;
      }
      if (c == '{' || c == '[' || c == '}' || c == ']') {
        m_depth += c == '{' || c == '[' ? 1 : -1;
        return m_text.substr(m_at++, 1);
      }
    }
    return {};
  }

  [[nodiscard]] std::ptrdiff_t depth() const { return m_depth; }
  [[nodiscard]] std::size_t offset() const { return m_at; }
  [[nodiscard]] bool is_before(std::string_view text) const {
    return m_text.substr(m_at).starts_with(text);
  }

 private:
  std::string_view m_text;
  std::size_t m_at = 0;
  std::ptrdiff_t m_depth = 0;
};

/// Consumes the `managedFields` list that comes next, and returns `:[...]` with only the managers'
/// names. If the list is not closed, the result is not closed either, so parsing fails later.
std::string managers_only(TokenScanner& scanner) {
  const auto outside = scanner.depth();
  std::string list;
  for (auto token = scanner.next(); !token.empty(); token = scanner.next()) {
    if (scanner.depth() == outside) {
      return ":[" + list + "]";
    }
    if (scanner.depth() == outside + 2 && token == R"("manager")" && scanner.is_before(":\"")) {
      list.append(list.empty() ? "" : ",").append(R"({"manager":)").append(scanner.next()) += '}';
    }
  }
  return ":[";
}

}  // namespace

std::string without_field_sets(std::string_view reply, Nesting nesting) {
  const auto depth = static_cast<std::ptrdiff_t>(nesting);
  std::string kept;
  kept.reserve(reply.size());
  std::size_t copied = 0;
  bool in_metadata = false;
  TokenScanner scanner(reply);
  for (auto token = scanner.next(); !token.empty(); token = scanner.next()) {
    if (scanner.depth() <= depth) {
      in_metadata = scanner.depth() == depth && token == R"("metadata")";
    } else if (in_metadata && scanner.depth() == depth + 1 && token == R"("managedFields")" &&
               scanner.is_before(":[")) {
      kept += reply.substr(copied, scanner.offset() - copied);
      kept += managers_only(scanner);
      copied = scanner.offset();
    }
  }
  return kept += reply.substr(copied);
}

}  // namespace kubeio::remote
