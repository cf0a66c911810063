#include "engine/opencl/cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

#include "engine/sha256.hpp"

namespace edgeseal::engine {
namespace {

namespace fs = std::filesystem;

// A file is this, the binary's SHA-256 in hex, a newline and the binary.
constexpr std::string_view kFormat = "edgeseal-kernel 1 ";

std::string first_line_for(std::string_view binary) {
  return std::string(kFormat) + sha256_hex(binary) + '\n';
}

bool make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & S_IWOTH) == 0 && access(folder.c_str(), W_OK | X_OK) == 0;
}

}  // namespace

fs::path find_cache_folder(const std::string& chosen) {
  if (!chosen.empty()) {
    if (make_private_folder(chosen)) return fs::absolute(chosen);
    throw std::runtime_error("the kernel cache " + chosen +
                             " must be a folder that this user owns and can write, and that others cannot");
  }
  const std::string own = "edgeseal-kernels-" + std::to_string(geteuid());
  const auto under = [](const char* variable, const std::string& rest) {
    const char* base = std::getenv(variable);
    return base != nullptr && *base == '/' ? fs::path(base) / rest : fs::path();
  };
  for (const fs::path& folder :
       {under("EDGESEAL_CACHE", "kernels"), under("XDG_CACHE_HOME", "edgeseal/kernels"),
        under("HOME", ".cache/edgeseal/kernels")}) {
    if (!folder.empty() && make_private_folder(folder)) return folder;
  }
  // Anyone may have planted a link in a shared folder.
  for (const fs::path& folder : {under("TMPDIR", own), fs::path("/tmp") / own}) {
    std::error_code ignored;
    if (!folder.empty() && !fs::is_symlink(folder, ignored) && make_private_folder(folder)) return folder;
  }
  throw std::runtime_error("there is no folder to keep compiled kernels in; name one with --kernel-cache");
}

bool replace_file(const fs::path& path, std::string_view content) {
  const fs::path draft = path.string() + "." + std::to_string(std::random_device{}());
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  std::error_code error;
  if (file) fs::rename(draft, path, error);
  const bool replaced = file && !error;
  fs::remove(draft, error);
  return replaced;
}

CachedProgram::CachedProgram(const fs::path& folder, std::string_view identity)
    : path_(folder / (sha256_hex(identity) + ".bin")) {}

std::vector<unsigned char> CachedProgram::load() const {
  std::ostringstream read;
  read << std::ifstream(path_, std::ios::binary).rdbuf();
  const std::string content = read.str();
  const std::string_view binary = std::string_view(content).substr(content.find('\n') + 1);
  if (!content.starts_with(first_line_for(binary))) return {};
  return {binary.begin(), binary.end()};
}

void CachedProgram::store(const std::vector<unsigned char>& binary) const {
  const std::string content(binary.begin(), binary.end());
  replace_file(path_, first_line_for(content) + content);
}

}  // namespace edgeseal::engine
