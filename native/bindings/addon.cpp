// The Node addon: the two calls of packed.h, on an arena that JavaScript owns.
#include <napi.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "packed.h"

namespace {

constexpr double kMaxSize = UINT32_MAX;
constexpr double kMaxSafeInteger = 9007199254740991.0;

struct Parameter {
  const char *name;
  double max;
};

// Those after the arena. `jobs` takes the first three.
constexpr std::array<Parameter, 5> kParameters{{{"the first size", kMaxSize},
                                                {"the second size", kMaxSize},
                                                {"opening", 1},
                                                {"the suite", UINT8_MAX},
                                                {"the counter", kMaxSafeInteger}}};

struct Arguments {
  uint8_t *arena;
  std::array<uint64_t, kParameters.size()> numbers;
};

std::nullopt_t refuse(const Napi::CallbackInfo &call, const std::string &reason) {
  Napi::TypeError::New(call.Env(), reason).ThrowAsJavaScriptException();
  return std::nullopt;
}

std::optional<Arguments> read_arguments(const Napi::CallbackInfo &call, size_t count) {
  if (!call[0].IsTypedArray() || call[0].As<Napi::TypedArray>().TypedArrayType() != napi_uint8_array) {
    return refuse(call, "the arena must be a Uint8Array");
  }
  auto arena = call[0].As<Napi::Uint8Array>();
  Arguments arguments{arena.Data(), {}};
  for (size_t i = 0; i < count; i++) {
    const double value = call[i + 1].IsNumber() ? call[i + 1].As<Napi::Number>().DoubleValue() : -1;
    if (!(value >= 0 && value <= kParameters[i].max && value == std::floor(value))) {
      return refuse(call, std::string(kParameters[i].name) + " must be a whole number from 0 to " +
                              std::to_string(static_cast<uint64_t>(kParameters[i].max)));
    }
    arguments.numbers[i] = static_cast<uint64_t>(value);
  }
  if (arguments.arena == nullptr || arguments.numbers[0] + arguments.numbers[1] > arena.ElementLength()) {
    return refuse(call, "the arena is empty, or smaller than the two sizes");
  }
  return arguments;
}

Napi::Value jobs(const Napi::CallbackInfo &call) {
  const auto arguments = read_arguments(call, 3);
  if (!arguments) return {};
  const auto &numbers = arguments->numbers;
  return Napi::Boolean::New(call.Env(), es_packed_jobs(arguments->arena, numbers[0], numbers[1], numbers[2]));
}

Napi::Value run(const Napi::CallbackInfo &call) {
  const auto arguments = read_arguments(call, kParameters.size());
  if (!arguments) return {};
  const auto [prefix_size, body_size, opening, suite, counter] = arguments->numbers;
  return Napi::Boolean::New(call.Env(),
                            es_packed_run(arguments->arena, prefix_size, body_size, opening, suite, counter));
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  exports["jobs"] = Napi::Function::New<jobs>(env);
  exports["run"] = Napi::Function::New<run>(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(edgeseal, initialize)
