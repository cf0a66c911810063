#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace edgeseal::archive {

// Makes one zstd frame of the parts. Each large part gets a code of its own, which suits parts of unlike
// kinds.
std::string compress(std::initializer_list<std::string_view> parts);
std::string decompress(std::string_view frame);

}  // namespace edgeseal::archive
