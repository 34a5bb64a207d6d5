#pragma once

#include <memory>

#include <uv.h>

// A smart pointer for libuv's handles.
namespace kubeio {

struct CloseUvHandle {
  template <class Handle>
  void operator()(Handle* handle) const {
    uv_close(reinterpret_cast<uv_handle_t*>(handle),
             [](uv_handle_t* closed) { delete reinterpret_cast<Handle*>(closed); });
  }
};

/// Owns a handle that libuv has initialized. Destroying the pointer stops the handle at once. libuv
/// uses the handle's memory until its loop next runs, and frees the memory then.
template <class Handle>
using UvHandle = std::unique_ptr<Handle, CloseUvHandle>;

}  // namespace kubeio
