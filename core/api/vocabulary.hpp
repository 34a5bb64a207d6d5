#pragma once

#include <chrono>

#include "kubeio/api.hpp"
#include "kubeio/error.hpp"
#include "kubeio/json.hpp"
#include "kubeio/object.hpp"
#include "kubeio/time.hpp"

// The words of kubeio that every part of the core uses.
namespace core {

using kubeio::Connection;
using kubeio::Duration;
using kubeio::Error;
using kubeio::ErrorKind;
using kubeio::fail;
using kubeio::Hint;
using kubeio::Json;
using kubeio::Object;
using kubeio::ObjectRef;
using kubeio::Query;
using kubeio::ResourceType;
using kubeio::Result;
using kubeio::StringMap;
using kubeio::Time;
using kubeio::Verb;

using namespace std::chrono_literals;

}  // namespace core
