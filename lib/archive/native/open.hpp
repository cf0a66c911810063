// Opens the log's entries. Node's own cipher objects cost more for each entry than all the archive's other
// work on it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_cipher_ctx_st;

namespace edgeseal::archive {

// The parts of an AES-256-GCM message, as proto/ts/vault.ts has found them.
struct Sealed {
  std::string_view key;
  std::string_view nonce;
  std::string_view associated;
  std::string_view ciphertext;
  std::string_view tag;
};

class Opener {
 public:
  Opener();
  // Gives false if the tag is wrong, and `plaintext` must then not be used.
  bool open(std::string& plaintext, const Sealed& sealed);

 private:
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> context_;
  const char* last_key_ = nullptr;
};

}  // namespace edgeseal::archive
