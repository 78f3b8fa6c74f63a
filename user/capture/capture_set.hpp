#pragma once

#include <string>
#include <vector>

#include "user/capture/capture_file.hpp"
#include "user/capture/protected.hpp"

namespace weir {

/// Any number of captures, read as one. The earliest packet comes next, and of equally early ones that of the first
/// file. Each file's own order is kept.
class CaptureSet {
public:
    using Announce = std::function<void(const std::string& path, const CaptureContents& contents)>;

    /// Reads each one's header, and tells `announce` of it.
    CaptureSet(std::span<const std::string> paths, const Stop& stop, const Announce& announce);
    CaptureSet(const CaptureSet&) = delete;
    CaptureSet& operator=(const CaptureSet&) = delete;
    ~CaptureSet();

    const CaptureContents& contents() const { return contents_; }
    const Protected& files() const { return files_; }

    /// As `CaptureFile::scan`. Damage ends only its own file. The last such `Error` is thrown when the others are done,
    /// and `warn` gets those before it.
    void scan(Delivery& delivery, const Warn& warn);

private:
    struct Member;
    class Merge;

    const Stop& stop_;
    CaptureContents contents_;
    Protected files_;
    std::vector<Member> members_;
};

}  // namespace weir
