// Runs work on Node's thread pool, so that neither a large chunk nor a slow disk holds the event loop.
#pragma once

#include <napi.h>

#include <string_view>
#include <utility>

namespace edgeseal::archive {

inline std::string_view view_of(Napi::Value value) {
  void* data = nullptr;
  std::size_t size = 0;
  if (!value.IsBuffer() || napi_get_buffer_info(value.Env(), value, &data, &size) != napi_ok)
    throw Napi::TypeError::New(value.Env(), "a Buffer was expected");
  return {static_cast<const char*>(data), size};
}

inline Napi::Value buffer_of(Napi::Env env, std::string_view bytes) {
  return Napi::Buffer<char>::Copy(env, bytes.data(), bytes.size());
}

template <typename Items, typename Convert>
Napi::Array array_of(Napi::Env env, const Items& items, Convert convert) {
  Napi::Array array = Napi::Array::New(env, items.size());
  for (std::uint32_t index = 0; index < items.size(); ++index) {
    const Napi::HandleScope scope(env);
    array.Set(index, convert(items[index]));
  }
  return array;
}

template <typename Work, typename Convert>
class Task : public Napi::AsyncWorker {
 public:
  Task(Napi::Object input, Work work, Convert convert)
      : Napi::AsyncWorker(input.Env()),
        deferred_(input.Env()),
        input_(Napi::Persistent(input)),
        work_(std::move(work)),
        convert_(std::move(convert)) {}

  [[nodiscard]] Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override { result_ = work_(); }
  void OnOK() override { deferred_.Resolve(convert_(Env(), result_)); }
  void OnError(const Napi::Error& error) override { deferred_.Reject(error.Value()); }

  Napi::Promise::Deferred deferred_;
  Napi::ObjectReference input_;
  Work work_;
  Convert convert_;
  std::invoke_result_t<Work> result_;
};

// `input` is kept until the work ends, so `work` may have views of its buffers. The caller must not change
// it.
template <typename Work, typename Convert>
Napi::Value run_task(Napi::Value input, Work work, Convert convert) {
  // It deletes itself.
  auto* task = new Task(input.As<Napi::Object>(), std::move(work), std::move(convert));
  task->Queue();
  return task->promise();
}

}  // namespace edgeseal::archive
