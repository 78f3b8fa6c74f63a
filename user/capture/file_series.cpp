#include "user/capture/file_series.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>
#include <filesystem>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr const char* compressed_endings[] = {".gz",   ".zst", ".xz",  ".lz4", ".bz2",
                                              ".lzma", ".lz",  ".lzo", ".br",  ".Z"};

std::string expand_time(const std::string& pattern, const std::tm& local) {
    std::array<char, PATH_MAX> name{};
    if (std::strftime(name.data(), name.size(), pattern.c_str(), &local) == 0)
        throw Error(pattern, "gives a name that is empty or too long");
    return name.data();
}

std::optional<struct stat> status_of(const std::string& name) {
    struct stat status{};
    return lstat(name.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

std::pair<std::time_t, long> modified(const struct stat& status) {
    return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace

FileSeries::FileSeries(std::string pattern, const RotationPlan& plan, Protected inputs, OpenWriter open,
                       const Warn& warn)
    : pattern_(std::move(pattern)), plan_(plan), inputs_(std::move(inputs)), open_(std::move(open)) {
    if (plan.program) finisher_.emplace(*plan.program, warn);
}

// The numbers are tcpdump's. But it writes over the last file if a new period has the same name, and this counts on.
void FileSeries::advance(std::time_t time) {
    std::tm local{};
    localtime_r(&time, &local);
    const std::time_t shown = time + local.tm_gmtoff;
    const bool is_repeated = shown <= latest_shown_;
    latest_shown_ = std::max(latest_shown_, shown);
    const std::string expanded = plan_.is_timed() ? expand_time(pattern_, local) : pattern_;
    ++index_;
    if (expanded == std::exchange(expanded_, expanded)) return;
    // When summer time ends, an hour's names come round again at once.
    stem_ = is_repeated ? expanded + expand_time("%z", local) : expanded;
    index_ = 0;
}

std::string FileSeries::next_name(std::time_t time) {
    advance(time);
    if (plan_.max_files != 0) index_ %= plan_.max_files;
    if (plan_.max_size != 0 && plan_.max_files > 1)
        return fmt::format("{}{:0{}}", stem_, index_, std::to_string(plan_.max_files - 1).size());
    return index_ == 0 ? stem_ : stem_ + std::to_string(index_);
}

void FileSeries::discard(const std::string& name) {
    const auto remove = [&](const std::string& path, const struct stat& status) {
        if (!S_ISREG(status.st_mode))
            throw Error(path, "is not a regular file, and -C and -G would replace it", "give -w another name");
        inputs_.check(status, path);
        if (unlink(path.c_str()) != 0 && errno != ENOENT) throw system_error(path);
    };
    if (finisher_) finisher_->wait_for(name);  // Or gzip would remove the next file of this name.
    if (const auto status = status_of(name)) remove(name, *status);
    if (!finisher_) return;
    // What an earlier run left is not this one's to remove, unless it has been told to keep within a bound.
    for (const char* ending : compressed_endings)
        if (const auto status = status_of(name + ending))
            if (plan_.max_files != 0 || (began_ && modified(*status) >= *began_)) remove(name + ending, *status);
}

void FileSeries::make_room_for(const std::string& name) {
    discard(name);
    if (plan_.max_files == 0) return;
    std::erase(kept_, name);
    for (; kept_.size() >= plan_.max_files; kept_.pop_front()) discard(kept_.front());
    kept_.push_back(name);
}

std::unique_ptr<CaptureWriter> FileSeries::begin_file(std::time_t time) {
    current_ = next_name(time);
    const std::filesystem::path path = current_;
    if (std::error_code ignored; path.parent_path() != std::filesystem::path(pattern_).parent_path())
        create_directories(path.parent_path(), ignored);  // Each day may have its own. A failure shows below.
    make_room_for(current_);

    const std::filesystem::path unnamed = path.parent_path() / fmt::format(".{}.new", path.filename().string());
    unlink(unnamed.c_str());
    Descriptor file(open(unnamed.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0)
        throw system_error(current_, errno, "-C and -G need a folder in which this user can make files");
    if (!began_) began_ = modified(status);
    try {
        std::unique_ptr<CaptureWriter> writer = open_(Output(current_, std::move(file)));
        writer->flush();
        if (rename(unnamed.c_str(), current_.c_str()) != 0) throw system_error(current_);
        return writer;
    } catch (const Error&) {
        unlink(unnamed.c_str());
        throw;
    }
}

void FileSeries::end_file() {
    if (finisher_) finisher_->start(current_);
}

void FileSeries::wait_until_finished() {
    if (finisher_) finisher_->wait_for_all();
}

}  // namespace weir
