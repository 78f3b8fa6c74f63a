#include "tools/fuzz/target.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <set>

#include "user/capture/input.hpp"
#include "vm/base/error.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace weir::fuzz {

Target::Target(const char* target_name, Run target_run, const Form& input_form) noexcept
    : name(target_name), run(target_run), form(input_form) {
    all_targets().push_back(this);
}

std::vector<const Target*>& all_targets() {
    static std::vector<const Target*> targets;
    return targets;
}

void mutate_bytes(Octets& input, Random&) {
    constexpr size_t most_growth = 64;
    const size_t size = input.size();
    input.resize(size + most_growth);
    input.resize(LLVMFuzzerMutate(input.data(), size, input.size()));
}

std::optional<Octets> cut_bytes(Bytes input, size_t attempt) {
    for (size_t length = std::bit_floor(input.size()); length > 0; length /= 2) {
        if (const size_t pieces = (input.size() + length - 1) / length; attempt >= pieces) {
            attempt -= pieces;
            continue;
        }
        Octets rest(input.begin(), input.end());
        rest.erase(rest.begin() + attempt * length, rest.begin() + std::min((attempt + 1) * length, rest.size()));
        return rest;
    }
    return std::nullopt;
}

bool accepts(const std::function<void()>& parse) try {
    parse();
    return true;
} catch (const Error& error) {
    require_printable(error.what());
    return false;
}

void require_printable(std::string_view text) {
    const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; };
    if (std::ranges::any_of(text, is_control)) throw Finding("this text holds a control character: " + printable(text));
}

MemoryFile::MemoryFile(Bytes content) : descriptor_(memfd_create("input", MFD_CLOEXEC)) {
    if (write(descriptor_.get(), content.data(), content.size()) != std::ssize(content))
        throw std::system_error(errno, std::generic_category(), "writing a file in memory");
}

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor_.get()); }

Octets contents_of(const std::string& path) { return octets_of(Input(path).read_all(1 << 26)); }

const std::vector<Octets>& sample_objects() {
    static const std::vector<Octets> objects = [] {
        namespace fs = std::filesystem;
        const fs::directory_iterator folder(fs::read_symlink("/proc/self/exe").parent_path() / "filters");
        std::vector<Octets> found;
        for (const fs::path& path : std::set<fs::path>(begin(folder), end(folder)))
            if (path.extension() == ".o") found.push_back(contents_of(path));
        return found;
    }();
    return objects;
}

}  // namespace weir::fuzz
