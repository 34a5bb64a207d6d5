#pragma once

#include <chrono>

#include "kubeio/base/error.hpp"
#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"
#include "kubeio/meta/object.hpp"

// The kubeio names that all of the sandbox's code uses without a qualifier.
namespace sandbox {

using kubeio::Duration;
using kubeio::Error;
using kubeio::ErrorKind;
using kubeio::fail;
using kubeio::Json;
using kubeio::Object;
using kubeio::Result;
using kubeio::StringMap;
using kubeio::Time;

using namespace std::chrono_literals;

}  // namespace sandbox
