#pragma once

#include <sys/stat.h>

#include <span>
#include <string>

#include "user/capture/descriptor.hpp"
#include "user/capture/stop.hpp"

namespace weir {

/// A file, pipe or device to read. Offsets count from where it stood when it was opened.
class Input {
public:
    /// "-" is standard input.
    explicit Input(const std::string& path);

    const std::string& name() const { return name_; }
    const struct stat& status() const { return status_; }
    /// Whether `read_at` works.
    bool is_file() const { return S_ISREG(status_.st_mode); }
    /// When it was opened; 0 unless it is a file.
    uint64_t size() const { return is_file() && status_.st_size > start_ ? status_.st_size - start_ : 0; }

    /// Waits for the next bytes, and takes as many as have come. Returns 0 at the end or once a stop is requested.
    size_t read(std::span<uint8_t> into, const Stop& stop);
    /// All that is left. Throws an `Error` if that is more than `limit` bytes.
    std::string read_all(size_t limit);
    /// Whether `read` would wait.
    bool is_idle() const;
    /// Returns 0 at the end. Any number of threads may call it at once.
    size_t read_at(std::span<uint8_t> into, uint64_t offset) const;

    /// To be called where the bytes ran out. Throws an `Error` if the file had more when it was opened.
    void check_not_shrunk(uint64_t offset) const;

private:
    std::string name_;
    Descriptor descriptor_;
    struct stat status_{};
    off_t start_ = 0;
};

}  // namespace weir
