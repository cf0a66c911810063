// Compiled programs, kept between starts: a cold build takes seconds.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace edgeseal::engine {

// `chosen`, else the user's cache folder, else a temporary one. It holds code that we will run, so
// it must be ours alone to write. Throws if there is none.
std::filesystem::path find_cache_folder(const std::string& chosen);

// Others see the old file or the new one, never a part. False if it could not be written.
bool replace_file(const std::filesystem::path& path, std::string_view content);

class CachedProgram {
 public:
  // `identity` is all that the binary depends on: device, driver, options and source.
  CachedProgram(const std::filesystem::path& folder, std::string_view identity);

  // Empty if absent or damaged: drivers crash on a damaged binary.
  [[nodiscard]] std::vector<unsigned char> load() const;
  // A failure costs only the next start its build.
  void store(const std::vector<unsigned char>& binary) const;

 private:
  std::filesystem::path path_;
};

}  // namespace edgeseal::engine
