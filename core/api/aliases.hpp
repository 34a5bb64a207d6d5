#pragma once

#include <chrono>

#include "kubeio/base/error.hpp"
#include "kubeio/base/invariant.hpp"
#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/meta/object.hpp"

// Brings the kubeio types and functions that all of `core` uses into the `core` namespace.
namespace core {

using kubeio::at;
using kubeio::check_invariant;
using kubeio::Connection;
using kubeio::Duration;
using kubeio::Error;
using kubeio::ErrorKind;
using kubeio::fail;
using kubeio::Hint;
using kubeio::integer_at;
using kubeio::items_at;
using kubeio::Json;
using kubeio::Object;
using kubeio::ObjectRef;
using kubeio::Query;
using kubeio::ResourceType;
using kubeio::Result;
using kubeio::StringMap;
using kubeio::text_at;
using kubeio::Time;
using kubeio::Verb;

using namespace std::chrono_literals;

}  // namespace core
