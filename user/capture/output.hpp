#pragma once

#include <string>

#include "user/capture/descriptor.hpp"
#include "user/capture/protected.hpp"
#include "vm/base/bytes.hpp"

namespace weir {

/// A file, pipe or device to write, without a buffer.
class Output {
public:
    /// "-" is standard output. Any other file is emptied, unless it is one of the inputs, which is an `Error`.
    explicit Output(const std::string& path, const Protected& inputs = {});
    /// Takes over a regular file that is empty.
    Output(std::string name, Descriptor file) : name_(std::move(name)), descriptor_(std::move(file)), own_file_(true) {}

    const std::string& name() const { return name_; }

    /// Writes all of it, or throws an `Error`.
    void write(Bytes bytes);
    void write(std::string_view text) { write(bytes_of(text)); }
    /// Includes what a failed `write` got through.
    uint64_t written() const { return written_; }
    /// Takes back all but the first `size` bytes, where that is possible.
    void cut_to(uint64_t size);
    /// Some file systems report a lack of space only here.
    void close();

private:
    std::string name_;
    Descriptor descriptor_;
    bool own_file_ = false;  ///< A regular file that holds only what was written here.
    uint64_t written_ = 0;
};

}  // namespace weir
