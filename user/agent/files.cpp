#include "user/agent/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/agent/crypto.hpp"
#include "user/capture/input.hpp"
#include "user/capture/output.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

Descriptor open_folder_of(const std::filesystem::path& path) {
    return Descriptor(open(absolute(path).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/// For a file that could not be made, by `errno`.
Error cannot_make(const std::filesystem::path& path) {
    if (errno != ENOENT) return system_error(path.string());
    return {path.string(), "there is no folder " + path.parent_path().string(), "make it first"};
}

/// A file that is complete and on the disk, beside the place that it is for.
class Draft {
public:
    Draft(const std::filesystem::path& target, Bytes bytes, mode_t mode) : Draft(target) {
        Descriptor file(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        if (!file) throw cannot_make(target);
        const int number = file.get();
        // Root rotates the keys of hosts that run as other users. Nobody else can give a file away.
        if (struct stat former{}; stat(target.c_str(), &former) == 0)
            std::ignore = fchown(number, former.st_uid, former.st_gid);
        Output output(target.string(), std::move(file));
        output.write(bytes);
        if (fsync(number) != 0) throw system_error(target.string());
    }
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() { unlink(path_.c_str()); }

    /// `move` is `link`, which fails where there is a file, or `rename`, which replaces it.
    bool publish(int (*move)(const char*, const char*)) const {
        if (move(path_.c_str(), target_.c_str()) != 0) {
            if (errno == EEXIST) return false;
            throw system_error(target_.string());
        }
        const Descriptor folder = open_folder_of(path_);
        if (folder && fsync(folder.get()) != 0) throw system_error(target_.string());
        return true;
    }

private:
    /// Once this has returned, a failure in the other constructor still removes the file.
    explicit Draft(const std::filesystem::path& target)
        : target_(target), path_(std::filesystem::absolute(target).replace_filename("." + hex(random_nonce()))) {}

    std::filesystem::path target_, path_;
};

}  // namespace

Blob read_whole(const std::filesystem::path& path, size_t limit) {
    const std::string bytes = Input(path).read_all(limit);
    return {bytes.begin(), bytes.end()};
}

bool create_whole(const std::filesystem::path& path, Bytes bytes, mode_t mode) {
    return Draft(path, bytes, mode).publish(link);
}

void replace_whole(const std::filesystem::path& path, Bytes bytes, mode_t mode) {
    std::error_code missing;
    const auto status = std::filesystem::status(path, missing);
    if (path == "-" || (exists(status) && !is_regular_file(status))) return Output(path).write(bytes);
    Draft(exists(status) ? canonical(path) : path, bytes, mode).publish(rename);
}

Descriptor take_turn_at(const std::filesystem::path& path) {
    Descriptor folder = open_folder_of(path);
    if (!folder || flock(folder.get(), LOCK_EX) != 0) throw cannot_make(path);
    return folder;
}

}  // namespace weir::agent
