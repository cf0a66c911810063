// What JavaScript calls. lib/archive/addon.ts has the types.
#include <cstring>

#include "chunk.hpp"
#include "compress.hpp"
#include "numbers.hpp"
#include "pack.hpp"
#include "select.hpp"
#include "sqlite.hpp"
#include "summarize.hpp"
#include "task.hpp"
#include "vault.hpp"

namespace edgeseal::archive {
namespace {

std::vector<std::string_view> views_of(Napi::Value value) {
  const auto list = value.As<Napi::Array>();
  std::vector<std::string_view> views(list.Length());
  for (std::uint32_t index = 0; index < views.size(); ++index) views[index] = view_of(list.Get(index));
  return views;
}

double number_at(Napi::Value object, const char* name) {
  return object.As<Napi::Object>().Get(name).As<Napi::Number>();
}

std::uint64_t whole_at(Napi::Value object, const char* name) {
  return object.As<Napi::Object>().Get(name).As<Napi::Number>().Int64Value();
}

EntryId entry_of(Napi::Value point) { return {whole_at(point, "timeMs"), whole_at(point, "sequence")}; }

Wanted wanted_of(Napi::Value value) {
  const auto query = value.As<Napi::Object>();
  return {query.Get("filter").As<Napi::String>(),
          query.Get("by").As<Napi::String>().Utf8Value() == "captured", number_at(query, "sinceMs"),
          number_at(query, "untilMs")};
}

template <typename Item>
Napi::Value doubles_of(Napi::Env env, const std::vector<Item>& items) {
  const std::size_t bytes = items.size() * sizeof(Item);
  Napi::Float64Array doubles = Napi::Float64Array::New(env, bytes / sizeof(double));
  if (bytes > 0) std::memcpy(doubles.Data(), items.data(), bytes);
  return doubles;
}

Napi::Value chunks_of(Napi::Env env, const std::vector<Chunk>& chunks) {
  return array_of(env, chunks, [env](const Chunk& chunk) {
    Napi::Object object = Napi::Object::New(env);
    object.Set("sender", chunk.sender);
    object.Set("data", buffer_of(env, chunk.data));
    object.Set("messages", chunk.messages);
    object.Set("plainBytes", chunk.plain_bytes);
    object.Set("firstMs", chunk.captured.first_ms);
    object.Set("lastMs", chunk.captured.last_ms);
    return object;
  });
}

Napi::Value topics_of(Napi::Env env, const std::vector<Topic>& topics) {
  return array_of(env, topics, [env](const Topic& topic) {
    const auto or_null = [env](bool present, auto number) {
      return present ? Napi::Value::From(env, number) : env.Null();
    };
    const Range captured = topic.captured.value_or(Range{});
    const bool wrong = topic.wrong_captured_ms.has_value();
    Napi::Object object = Napi::Object::New(env);
    object.Set("sender", topic.sender);
    object.Set("topic", topic.topic);
    object.Set("receivedMs", topic.received_ms);
    object.Set("latest", topic.latest.empty() ? env.Null() : buffer_of(env, topic.latest));
    object.Set("rankMs", or_null(!topic.latest.empty(), topic.rank_ms));
    object.Set("firstMs", or_null(topic.captured.has_value(), captured.first_ms));
    object.Set("lastMs", or_null(topic.captured.has_value(), captured.last_ms));
    object.Set("wrongMs", or_null(wrong, topic.wrong_captured_ms.value_or(0)));
    object.Set("wrongReceivedMs", or_null(wrong, topic.wrong_received_ms));
    return object;
  });
}

Napi::Value pack_entries(const Napi::CallbackInfo& call) {
  struct Entry {
    EntryId id;
    std::string_view key;
    std::string_view sealed;
  };
  constexpr std::uint32_t kParts = 4;
  const auto list = call[1].As<Napi::Array>();
  std::vector<Entry> entries;
  for (std::uint32_t at = 0, count = list.Length(); at + kParts <= count; at += kParts) {
    const auto whole = [&](std::uint32_t part) {
      return static_cast<std::uint64_t>(list.Get(at + part).As<Napi::Number>().Int64Value());
    };
    entries.push_back({{whole(0), whole(1)}, view_of(list.Get(at + 2)), view_of(list.Get(at + 3))});
  }
  auto work = [log = call[0].As<Napi::String>().Utf8Value(), entries = std::move(entries)] {
    Messages messages;
    Cipher cipher;
    std::vector<double> forged;
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const auto& [id, key, sealed] = entries[index];
      const std::string field = std::to_string(id.time_ms) + '-' + std::to_string(id.sequence);
      std::string& batch = messages.storage.emplace_back();
      if (cipher.open(batch, key, {log, field}, sealed)) {
        read_entry(messages, id, batch);
      } else {
        forged.push_back(static_cast<double>(index));
      }
    }
    return std::tuple(pack(messages), survey(messages), forged);
  };
  return run_task(list, std::move(work), [](Napi::Env env, const auto& packed) {
    Napi::Object object = Napi::Object::New(env);
    object.Set("chunks", chunks_of(env, std::get<0>(packed)));
    object.Set("topics", topics_of(env, std::get<1>(packed)));
    object.Set("forged", doubles_of(env, std::get<2>(packed)));
    return object;
  });
}

Napi::Value seal_values(const Napi::CallbackInfo& call) {
  const auto order = call[0].As<Napi::Object>();
  const auto list = order.Get("places").As<Napi::Array>();
  std::vector<std::string> places(list.Length());
  for (std::uint32_t at = 0; at < places.size(); ++at) places[at] = list.Get(at).As<Napi::String>();
  auto work = [key = view_of(order.Get("key")), header = view_of(order.Get("header")),
               places = std::move(places), plaintexts = views_of(order.Get("plaintexts"))] {
    Cipher cipher;
    std::string sealed;
    for (std::size_t at = 0; at < plaintexts.size(); ++at)
      cipher.seal(sealed, key, header, at, {places.at(2 * at), places.at(2 * at + 1)}, plaintexts[at]);
    return sealed;
  };
  return run_task(order, std::move(work), buffer_of);
}

Napi::Value merge_chunks(const Napi::CallbackInfo& call) {
  auto work = [chunks = views_of(call[0])] {
    Messages messages;
    for (const std::string_view chunk : chunks) read_chunk(messages, chunk);
    return pack(messages);
  };
  return run_task(call[0], std::move(work), chunks_of);
}

Napi::Value select_records(const Napi::CallbackInfo& call) {
  const auto given = call[2].As<Napi::Object>();
  const Window window{entry_of(given.Get("from")), given.Get("newestFirst").ToBoolean(),
                      whole_at(given, "messages"), whole_at(given, "bytes")};
  auto work = [chunks = views_of(call[0]), wanted = wanted_of(call[1]), window] {
    return select(chunks, wanted, window);
  };
  return run_task(call[0], std::move(work), [](Napi::Env env, const Selected& selected) {
    Napi::Object object = Napi::Object::New(env);
    object.Set("records", buffer_of(env, selected.records));
    object.Set("places", doubles_of(env, selected.places));
    object.Set("whole", selected.whole);
    return object;
  });
}

Napi::Value summarize_fields(const Napi::CallbackInfo& call) {
  const Napi::Value given = call[1].As<Napi::Object>().Get("field");
  const auto field = given.IsString() ? std::optional(given.As<Napi::String>().Utf8Value()) : std::nullopt;
  const auto step_ms = static_cast<std::int64_t>(whole_at(call[1], "stepMs"));
  if (step_ms < 1) throw Napi::RangeError::New(call.Env(), "a step is at least 1 ms");
  auto work = [chunks = views_of(call[0]), wanted = wanted_of(call[1]), field, step_ms] {
    return summarize(chunks, wanted, field, step_ms);
  };
  return run_task(call[0], std::move(work), [](Napi::Env env, const std::vector<Summary>& summaries) {
    return array_of(env, summaries, [env](const Summary& summary) {
      Napi::Object object = Napi::Object::New(env);
      object.Set("sender", summary.sender);
      object.Set("topic", summary.topic);
      object.Set("field", summary.field);
      object.Set("cells", doubles_of(env, summary.cells));
      return object;
    });
  });
}

Napi::Value numbers_in(const Napi::CallbackInfo& call) {
  thread_local Numbers numbers;
  const std::span<const Numbers::Field> fields = numbers.of(view_of(call[0]));
  Napi::Array flat = Napi::Array::New(call.Env(), 2 * fields.size());
  for (std::uint32_t index = 0; index < fields.size(); ++index) {
    flat.Set(2 * index, fields[index].name);
    flat.Set(2 * index + 1, fields[index].value);
  }
  return flat;
}

Napi::Value has_wrong_clock(const Napi::CallbackInfo& call) {
  Message message;
  message.captured = call[0].As<Napi::Number>().Int64Value();
  message.received_ms = call[1].As<Napi::Number>().Int64Value();
  return Napi::Boolean::New(call.Env(), message.has_wrong_clock());
}

Napi::Object define_exports(Napi::Env env, Napi::Object exports) {
  const auto define = [&](const char* name, auto function) {
    exports.Set(name, Napi::Function::New(env, function));
  };
  define("pack", pack_entries);
  define("seal", seal_values);
  define("merge", merge_chunks);
  define("select", select_records);
  define("summarize", summarize_fields);
  define("numbersIn", numbers_in);
  define("hasWrongClock", has_wrong_clock);
  define("compress",
         [](const Napi::CallbackInfo& call) { return buffer_of(call.Env(), compress({view_of(call[0])})); });
  define("decompress",
         [](const Napi::CallbackInfo& call) { return buffer_of(call.Env(), decompress(view_of(call[0]))); });
  exports.Set("SqliteConnection", define_sqlite_connection(env));
  return exports;
}

}  // namespace
}  // namespace edgeseal::archive

using edgeseal::archive::define_exports;
NODE_API_MODULE(edgeseal_archive, define_exports)
