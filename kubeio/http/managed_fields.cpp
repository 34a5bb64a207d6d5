#include "kubeio/http/managed_fields.hpp"

#include <algorithm>

namespace kubeio::remote {
namespace {

/// Scans JSON text for strings and brackets, and tracks the nesting depth.
class Landmarks {
 public:
  explicit Landmarks(std::string_view text) : m_text(text) {}

  /// Returns the next bracket, or the next string with its quotes. Empty at the end of the text.
  std::string_view next() {
    for (; m_at < m_text.size(); ++m_at) {
      const char c = m_text[m_at];
      if (c == '"') {
        return string();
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
  std::string_view string() {
    const std::size_t start = m_at++;
    while (m_at < m_text.size() && m_text[m_at] != '"') {
      m_at += m_text[m_at] == '\\' ? 2 : 1;
    }
    m_at = std::min(m_at + 1, m_text.size());
    return m_text.substr(start, m_at - start);
  }

  std::string_view m_text;
  std::size_t m_at = 0;
  std::ptrdiff_t m_depth = 0;
};

/// Consumes the `managedFields` list that comes next, and returns `:[...]` with only the managers'
/// names. If the list is not closed, the result is not closed either, so parsing fails later.
std::string managers_only(Landmarks& marks) {
  const auto outside = marks.depth();
  std::string list;
  for (auto mark = marks.next(); !mark.empty(); mark = marks.next()) {
    if (marks.depth() == outside) {
      return ":[" + list + "]";
    }
    if (marks.depth() == outside + 2 && mark == R"("manager")" && marks.is_before(":\"")) {
      list.append(list.empty() ? "" : ",").append(R"({"manager":)").append(marks.next()) += '}';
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
  Landmarks marks(reply);
  for (auto mark = marks.next(); !mark.empty(); mark = marks.next()) {
    if (marks.depth() <= depth) {
      in_metadata = marks.depth() == depth && mark == R"("metadata")";
    } else if (in_metadata && marks.depth() == depth + 1 && mark == R"("managedFields")" &&
               marks.is_before(":[")) {
      kept += reply.substr(copied, marks.offset() - copied);
      kept += managers_only(marks);
      copied = marks.offset();
    }
  }
  return kept += reply.substr(copied);
}

}  // namespace kubeio::remote
