// Two lines that name a place, and then a value that Redis might give for it.
#include "crypto/vault.hpp"

#include "stand_ins.hpp"

void edgeseal::fuzz::run(std::string_view input) {
  crypto::Vault vault{crypto::Key{}};
  const std::string_view key = next_line(input);
  const std::string_view field = next_line(input);
  require(!vault.open({key, field}, input), "what was never sealed does not open");

  const std::string sealed = vault.seal({key, field}, input);
  require(vault.open({key, field}, sealed) == input, "a value opens in its place");
  const std::string joined = std::string(key).append(field);
  require(field.empty() || !vault.open({joined, ""}, sealed), "a value opens nowhere else");

  // The input again, as changes to the genuine value: so the header, which is hard to guess, is passed.
  std::string altered = sealed.substr(0, sealed.size() - key.size() % sealed.size());
  for (std::size_t i = 0; i + 1 < input.size(); i += 2)
    writable(altered)[bytes_of(input)[i] % altered.size()] ^= bytes_of(input)[i + 1];
  require(altered == sealed || !vault.open({key, field}, altered), "an altered value does not open");
}
