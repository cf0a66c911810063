#include "engine/sample_batch.hpp"

#include <algorithm>
#include <cstring>
#include <random>

namespace edgeseal::engine {
namespace {

Bytes random_bytes(std::size_t size, std::mt19937_64& random) {
  Bytes bytes(size);
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, size - at));
  }
  return bytes;
}

}  // namespace

std::vector<std::uint8_t> all_suites() {
  std::vector<std::uint8_t> ids;
  for (std::size_t i = 0; const es_suite* suite = es_suite_at(i); i++) ids.push_back(suite->id);
  return ids;
}

SampleBatch::SampleBatch(std::span<const MessageShape> shapes, std::uint64_t seed) {
  std::size_t ad_bytes = 0;
  std::size_t text_bytes = 0;
  for (const MessageShape& shape : shapes) {
    ad_bytes += shape.ad_size;
    text_bytes += shape.text_size;
  }
  std::mt19937_64 random(seed);
  keys = random_bytes(shapes.size() * ES_MAX_KEY_SIZE, random);
  headers = random_bytes(shapes.size() * ES_MAX_NONCE_SIZE + ad_bytes, random);
  plaintexts = random_bytes(text_bytes, random);
  sealed.resize(text_bytes + shapes.size() * ES_MAX_TAG_SIZE);
  opened.resize(text_bytes);

  const std::uint8_t* key = keys.data();
  const std::uint8_t* nonce = headers.data();
  std::uint8_t* sealed_at = sealed.data();
  std::size_t text_at = 0;
  for (const auto [id, ad_size, text_size] : shapes) {
    const es_suite& suite = *es_suite_by_id(id);
    const std::uint8_t* ad = nonce + suite.nonce_size;
    const std::uint32_t sealed_size = text_size + suite.tag_size;
    // No run can pass a check by leaving a status as it found it.
    const std::uint8_t unset = ES_UNKNOWN_SUITE;
    to_seal.push_back(
        {sealed_at, key, nonce, ad, plaintexts.data() + text_at, ad_size, text_size, id, unset, 0});
    to_open.push_back(
        {opened.data() + text_at, key, nonce, ad, sealed_at, ad_size, sealed_size, id, unset, 0});
    key += suite.key_size;
    nonce = ad + ad_size;
    sealed_at += sealed_size;
    text_at += text_size;
  }
}

}  // namespace edgeseal::engine
