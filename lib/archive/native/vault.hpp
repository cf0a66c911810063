// Opens and seals stored values in bulk, under keys that proto/ts/vault.ts has chosen. Node's own cipher
// objects cost more for each value than all the archive's other work on it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_cipher_ctx_st;

namespace edgeseal::archive {

struct Place {
  std::string_view key;
  std::string_view field;
};

class Cipher {
 public:
  Cipher();
  // Gives false if the tag is wrong, and `plaintext` must then not be used.
  bool open(std::string& plaintext, std::string_view key, Place place, std::string_view sealed);
  // Appends a value, with the counter that is `index` past the one in `first_header`.
  void seal(std::string& out, std::string_view key, std::string_view first_header, std::size_t index,
            Place place, std::string_view plaintext);

 private:
  void begin(bool sealing, std::string_view key, std::string_view header, Place place);
  void append(std::string& out, std::string_view input);

  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> context_;
  const char* last_key_ = nullptr;
};

}  // namespace edgeseal::archive
