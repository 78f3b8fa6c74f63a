#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <csignal>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "user/host/visit/worker.hpp"
#include "vm/base/error.hpp"

namespace weir::test::visits {
namespace {

using host::visiting::Channel;
using host::visiting::Zygote;

/// What the job returns, in a worker.
std::string said_by(const std::function<std::string()>& job) {
    Zygote zygote([&](const Channel& host) {
        host.receive(0);
        host.send(bytes_of(job()));
    });
    const auto worker = zygote.spawn();
    worker.channel.send({});
    const agent::Blob answer = worker.channel.receive(1000).bytes;
    return {answer.begin(), answer.end()};
}

struct Attempt {
    const char* name;
    /// Each would succeed in any other process. `file` is the test's own.
    long (*make)(const char* file);
};

long as_result(const void* pages) { return pages == MAP_FAILED ? -1 : 0; }
void* some_page(int protection) { return mmap(nullptr, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

constexpr Attempt attempts[] = {
    {"opens no file", [](const char* file) -> long { return open(file, O_RDONLY); }},
    {"looks at no file",
     [](const char* file) -> long {
         struct stat status{};
         return fstatat(AT_FDCWD, file, &status, AT_EMPTY_PATH);
     }},
    {"removes no file", [](const char* file) -> long { return unlink(file); }},
    {"makes no socket", [](const char*) -> long { return socket(AF_UNIX, SOCK_DGRAM, 0); }},
    {"starts no process",
     [](const char*) -> long {
         const long id = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
         if (id == 0) _exit(0);
         return id;
     }},
    {"runs no program", [](const char*) -> long { return execl("/bin/true", "true", nullptr); }},
    {"signals no process", [](const char*) -> long { return kill(0, 0); }},
    {"maps no page to write and run", [](const char*) { return as_result(some_page(PROT_WRITE | PROT_EXEC)); }},
    {"makes no page writable and runnable",
     [](const char*) -> long { return mprotect(some_page(PROT_READ), 1, PROT_WRITE | PROT_EXEC); }},
};

void check_attempt(const Attempt& attempt) {
    namespace fs = std::filesystem;
    const Scratch scratch;
    scratch.write("file", "text");
    for (const fs::path& path : {scratch / "", scratch / "file"}) fs::permissions(path, fs::perms::all);
    const std::string file = scratch / "file";
    expect_equal(said_by([&] { return attempt.make(file.c_str()) < 0 ? std::to_string(errno) : "done"; }),
                 std::to_string(EPERM), "its error");
}

void inherits_nothing() {
    const Descriptor held(fcntl(STDIN_FILENO, F_DUPFD, 9));
    setenv("WEIR_TEST_PASSWORD", "swordfish", 1);
    const char* const password = getenv("WEIR_TEST_PASSWORD");
    const std::string found = said_by([&] {
        std::vector<int> open_ones;
        for (int number = 0; number < 1024; ++number)
            if (lseek(number, 0, SEEK_CUR) >= 0 || errno != EBADF) open_ones.push_back(number);
        return fmt::format("{} [{}] {}", fmt::join(open_ones, ","), password, environ && *environ);
    });
    unsetenv("WEIR_TEST_PASSWORD");
    expect_equal(found, "0,1,2,3 [] false", "what it has besides /dev/null and its socket");
}

void has_no_privilege() {
    Zygote zygote([](const Channel& host) {
        host.send({});
        host.receive(0);
    });
    const auto worker = zygote.spawn();
    worker.channel.receive(0);
    const std::string about = read_file(fmt::format("/proc/self/fdinfo/{}", worker.process()));
    const std::string folder = "/proc/" + std::to_string(std::stoi(about.substr(about.find("Pid:") + 4)));
    const std::string status = read_file(folder + "/status");
    for (const char* line : {"CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"})
        expect_contains(status, line);
    expect(status.find("Uid:\t0") == status.npos, "another user than root");
    struct stat memory{};
    expect(stat((folder + "/mem").c_str(), &memory) == 0 && memory.st_uid == 0, "memory that only root can read");
}

struct Misconduct {
    const char* name;
    void (*job)(const Channel& host);
    const char* cause;
};

constexpr Misconduct misconduct[] = {
    {"one that ends is an error", [](const Channel&) { _exit(1); }, "it ended"},
    {"one that hangs is an error", [](const Channel&) { host::visiting::is_ready_by({}, Channel::never); }, "in time"},
    {"one that says too much is an error", [](const Channel& host) { host.send(agent::Blob(101)); }, "too long"},
    {"one that talks nonsense is an error", [](const Channel& host) { host.send(agent::Blob{9, 9}); },
     "the worker's answer"},
};

void check_misconduct(const Misconduct& row) {
    using namespace std::chrono_literals;
    Zygote zygote([&](const Channel& host) {
        host.receive(UINT64_MAX);
        row.job(host);
    });
    const bool hangs = row.cause == std::string_view("in time");
    for (int round = 0; round < 2; ++round) {
        const host::visiting::Worker worker(zygote.spawn(), 100, hangs ? 20ms : 60s);
        expect_error([&] { worker.ask(host::visiting::Screen{}); }, row.cause);
    }
}

const Suite worker_suite("user/host/worker", [] {
    Cases cases = {{"inherits nothing", inherits_nothing}, {"has no privilege", has_no_privilege}};
    for (const Cases& more : {rows(attempts, check_attempt), rows(misconduct, check_misconduct)})
        cases.insert(cases.end(), more.begin(), more.end());
    return cases;
});

}  // namespace
}  // namespace weir::test::visits
