#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/meta/api.hpp"

// The bodies of 2xx replies as objects. `server` is for the error, where a body is something else.
namespace kubeio::remote {

struct Page {
  std::vector<Object> items;
  std::string version;
  std::string next;  ///< The token for the next page, if there is one.
};

struct WatchEvent {
  enum class Type { changed, deleted, bookmark };

  Type type = Type::changed;
  Object object;
};

[[nodiscard]] Result<Object> decode_object(std::string_view body, const ResourceType& type,
                                           const std::string& server);
[[nodiscard]] Result<Page> decode_page(std::string_view body, const ResourceType& type,
                                       const std::string& server);
/// An `ERROR` event gives its Status as the error.
[[nodiscard]] Result<WatchEvent> decode_event(std::string_view line, const ResourceType& type,
                                              const std::string& server,
                                              bool keeps_field_sets = false);
/// Nothing if the write has removed the object, which servers often answer with its last state.
[[nodiscard]] Result<std::optional<Object>> decode_written(std::string_view body, Verb verb,
                                                           const ResourceType& type,
                                                           const std::string& server,
                                                           bool keeps_field_sets = false);
[[nodiscard]] Result<bool> decode_review(std::string_view body, const std::string& server);

/// Cuts a stream into lines, wherever its pieces end.
class LineSplitter {
 public:
  /// The lines that the piece completes, without empty ones.
  [[nodiscard]] std::vector<std::string> feed(std::string_view piece);
  [[nodiscard]] std::size_t unfinished_size() const { return m_unfinished.size(); }

 private:
  std::string m_unfinished;
};

}  // namespace kubeio::remote
