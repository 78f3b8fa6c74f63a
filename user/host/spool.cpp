// A spool can be shared with strangers, and a host can be root. So no link within it is followed, and nothing is
// read or removed but regular files with the names that letters have.

#include "user/host/spool.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>

#include "user/agent/limits.hpp"
#include "user/capture/descriptor.hpp"
#include "user/capture/output.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

constexpr std::string_view draft_prefix = ".draft-";
constexpr const char* notice_name = "notice";

bool is_letter_name(std::string_view name) {
    return name.size() == 2 * sizeof(agent::Digest) && name.find_first_not_of("0123456789abcdef") == name.npos;
}

class MailFolder {
public:
    /// Makes it, if it is not there.
    MailFolder(const std::filesystem::path& spool, const Mailbox& mailbox) : path_(spool / agent::hex(mailbox.bytes)) {
        std::error_code ignored;  // Opening it tells what is wrong.
        std::filesystem::create_directories(spool, ignored);
        const bool is_new = mkdir(path_.c_str(), 0700) == 0;
        if (!is_new && errno != EEXIST) throw system_error(path_.string());
        folder_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        if (!folder_) throw system_error(path_.string());
        struct stat parent{};
        if (!is_new || stat(spool.c_str(), &parent) != 0) return;
        // Root's mailboxes would otherwise shut out the user whose spool it is. Nobody else can give one away.
        std::ignore = fchown(folder_.get(), parent.st_uid, parent.st_gid);
        fchmod(folder_.get(), parent.st_mode & (S_ISGID | 0777));
    }

    const std::filesystem::path& path() const { return path_; }

    /// It appears whole or not at all.
    void write(const std::string& name, Bytes bytes) const {
        const std::string draft = std::string(draft_prefix) + agent::hex(agent::random_nonce());
        Descriptor file(openat(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) throw system_error(path_.string());
        try {
            fchmod(file.get(), 0644);
            Output output(path_.string(), std::move(file));
            output.write(bytes);
            output.close();
            if (renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()) != 0)
                throw system_error((path_ / name).string());
        } catch (const Error&) {
            unlinkat(folder_.get(), draft.c_str(), 0);
            throw;
        }
    }

    /// Nothing, if it has gone, cannot be read, or is too large for a letter.
    std::optional<Blob> read(const std::string& name) const {
        const Descriptor file(openat(folder_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        struct stat status{};
        if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
            static_cast<size_t>(status.st_size) > agent::max_letter_size)
            return std::nullopt;
        Blob bytes(status.st_size);
        if (::read(file.get(), bytes.data(), bytes.size()) != status.st_size) return std::nullopt;
        return bytes;
    }

    void remove(const std::string& name) const {
        if (unlinkat(folder_.get(), name.c_str(), 0) != 0 && errno != ENOENT)
            throw system_error((path_ / name).string());
    }

    /// Visits the letters and when each came, and clears away what writers that died have left.
    void list(const std::function<void(const char* name, timespec time)>& visit) const {
        constexpr size_t max_listed = 1 << 16;
        constexpr time_t max_draft_seconds = 3600;
        const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(openat(folder_.get(), ".", O_CLOEXEC)), closedir);
        if (!listing) throw system_error(path_.string());
        size_t count = 0;
        while (const dirent* file = count < max_listed ? readdir(listing.get()) : nullptr) {
            struct stat status{};
            if (fstatat(folder_.get(), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
                continue;
            if (is_letter_name(file->d_name)) {
                visit(file->d_name, status.st_mtim);
                ++count;
            } else if (std::string_view(file->d_name).starts_with(draft_prefix) &&
                       status.st_mtime + max_draft_seconds < time(nullptr)) {
                remove(file->d_name);
            }
        }
    }

private:
    std::filesystem::path path_;
    Descriptor folder_;
};

class Spool final : public Carrier {
public:
    Spool(std::filesystem::path folder, std::vector<Mailbox> mailboxes)
        : folder_(std::move(folder)), mailboxes_(std::move(mailboxes)) {}

    void send(const Mailbox& to, const agent::Digest& id, Bytes letter) override {
        MailFolder(folder_, to).write(agent::hex(id), letter);
    }

    size_t receive(agent::Duration wait, const Take& take) override {
        constexpr size_t max_batch = 64;
        if (waiting_.empty()) wait_for_letters(Clock::now() + wait);
        size_t taken = 0;
        for (; taken < max_batch && !waiting_.empty(); ++taken) {
            const Waiting next = std::move(waiting_.back());
            waiting_.pop_back();
            if (const auto letter = own_[next.mailbox].read(next.name)) take(*letter);
            own_[next.mailbox].remove(next.name);
        }
        return taken;
    }

    void post(const Mailbox& of, Bytes notice) override { MailFolder(folder_, of).write(notice_name, notice); }
    std::optional<Blob> notice_of(const Mailbox& of) override { return MailFolder(folder_, of).read(notice_name); }

private:
    using Clock = std::chrono::steady_clock;

    struct Waiting {
        std::pair<time_t, long> time;
        size_t mailbox;
        std::string name;
    };

    /// Linux takes up to 20 ms to end a watch, which is longer than most commands wait. So at first it only looks
    /// often.
    void wait_for_letters(Clock::time_point end) {
        for (;;) {
            const bool watches = Clock::now() >= first_watch_;
            look(watches);
            const agent::Duration left = std::chrono::ceil<agent::Duration>(end - Clock::now());
            if (!waiting_.empty() || left.count() <= 0) return;
            if (pollfd change{changes_.get(), POLLIN}; poll(&change, 1, watches ? left.count() : 1) <= 0 && watches)
                return;
        }
    }

    /// Folders are opened afresh, in case the spool has been cleared. Where a watch cannot be had, or is not told of
    /// another machine's writes, a letter is found by the next look.
    void look(bool watches) {
        for (std::array<char, 4096> events; read(changes_.get(), events.data(), events.size()) > 0;) {
        }
        own_.clear();
        for (const Mailbox& mailbox : mailboxes_) own_.emplace_back(folder_, mailbox);
        for (size_t index = 0; index < own_.size(); ++index) {
            if (watches) inotify_add_watch(changes_.get(), own_[index].path().c_str(), IN_MOVED_TO | IN_DONT_FOLLOW);
            own_[index].list([&](const char* name, timespec time) {
                waiting_.push_back({{time.tv_sec, time.tv_nsec}, index, name});
            });
        }
        std::ranges::sort(waiting_, std::greater(), &Waiting::time);
    }

    std::filesystem::path folder_;
    std::vector<Mailbox> mailboxes_;
    Descriptor changes_{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    Clock::time_point first_watch_ = Clock::now() + std::chrono::milliseconds(250);
    std::vector<MailFolder> own_;
    std::vector<Waiting> waiting_;  ///< The oldest is last.
};

}  // namespace

std::unique_ptr<Carrier> open_spool(const std::filesystem::path& folder, std::vector<Mailbox> mailboxes) {
    return std::make_unique<Spool>(folder, std::move(mailboxes));
}

}  // namespace weir::host
