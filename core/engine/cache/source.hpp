#pragma once

#include <utility>

#include "core/engine/cache/subscriber.hpp"
#include "kubeio/meta/api.hpp"

namespace core {

/// Something that is read from one server, and remembered.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Forgets all that it knew, and reads from this server.
  virtual void start(kubeio::Api& api) = 0;
  virtual void wake_all() = 0;

  /// Whether nobody has been reading it since the call before this one.
  [[nodiscard]] bool sweep() { return !std::exchange(m_is_used, tidy()); }

 protected:
  void mark_used() { m_is_used = true; }
  void add_reader(Reader& reader, Topic& topic) {
    mark_used();
    reader.subscribe(topic);
  }
  /// Drops the topics that have lost their readers. Gives whether any reader is left.
  virtual bool tidy() = 0;

 private:
  bool m_is_used = false;
};

}  // namespace core
