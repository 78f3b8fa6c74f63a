// weir-fuzz runs libFuzzer on each target in turn. Built with coverage, it is guided. Built without, libFuzzer keeps no
// corpus, and every few inputs start afresh from the target's generator.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "tools/fuzz/driver/trial.hpp"
#include "vm/base/error.hpp"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*test)(const uint8_t* data, size_t size));

namespace weir::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view usage = R"(usage: weir-fuzz FOLDER [TARGET...] [libFuzzer's flags]

Replays each target's inputs in tools/fuzz/regressions/, then fuzzes it until a flag such as -max_total_time=SECONDS
or -runs=COUNT stops it. FOLDER gets each target's corpus, log and finding. The exit status is 1 if there is a finding.
)";

constexpr unsigned fresh_percent = 40;

/// Shared with the child that fuzzes, so that it outlasts a crash.
struct Tally {
    uint64_t inputs;
    uint64_t accepted;
};

// libFuzzer's callbacks take no context.
const Target* current_target;
Tally* tally;

int test_one_input(const uint8_t* data, size_t size) {
    ++tally->inputs;
    tally->accepted += run_or_abort(*current_target, {data, size});
    return 0;
}

void run_libfuzzer(const Target& target, const fs::path& folder, const std::vector<std::string>& flags) {
    if (!std::freopen((folder / "log").c_str(), "w", stderr)) throw system_error(folder.string());
    std::vector<std::string> words{"weir-fuzz",
                                   fmt::format("-max_len={}", target.form.max_size),
                                   fmt::format("-timeout={}", max_input_seconds),
                                   fmt::format("-rss_limit_mb={}", max_megabytes),
                                   "-exact_artifact_path=" + (folder / "crash").string(),
                                   "-verbosity=0",
                                   "-entropic=0",  // That schedule takes a quarter of the time.
                                   folder / "corpus"};
    words.insert(words.end(), flags.begin(), flags.end());
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    int count = std::ssize(words);
    char** first = arguments.data();
    current_target = &target;
    std::exit(LLVMFuzzerRunDriver(&count, &first, test_one_input));
}

bool replay_regressions(const Target& target) {
    const fs::path folder = fs::path("tools/fuzz/regressions") / target.name;
    if (!fs::exists(folder)) return true;
    bool passed = true;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const fs::path& path = entry.path();
        Octets input = contents_of(path);
        if (target.form.from_text) input = target.form.from_text(text_of(input));
        if (!fails(target, input, Voice::aloud)) continue;
        fmt::print("{}: {} fails\n", target.name, path.string());
        passed = false;
    }
    return passed;
}

void report_finding(const Target& target, const fs::path& folder) {
    fmt::print("{}: libFuzzer's report is in {}\n", target.name, (folder / "log").string());
    if (!fs::exists(folder / "crash")) return;
    const Octets input = minimised(target, contents_of(folder / "crash"));
    fails(target, input, Voice::aloud);
    const std::string saved = target.form.to_text ? target.form.to_text(input) : std::string(text_of(input));
    std::ofstream(folder / "finding", std::ios::binary) << saved;
    fmt::print("{}\n{}: that is saved as {}\n", target.form.to_text ? saved : printable(saved.substr(0, 1000)),
               target.name, (folder / "finding").string());
}

double seconds_in_children() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
    return seconds(used.ru_utime) + seconds(used.ru_stime);
}

bool fuzz_target(const Target& target, const fs::path& folder, const std::vector<std::string>& flags) {
    fs::create_directories(folder / "corpus");
    for (const char* stale : {"crash", "finding"}) fs::remove(folder / stale);
    *tally = {};
    const double start = seconds_in_children();
    const bool passed = succeeds_in_child([&] { run_libfuzzer(target, folder, flags); });
    const double seconds = seconds_in_children() - start;
    fmt::print("{:<12} {:>9} inputs, {:>3}% accepted, {:>7.2f} s of CPU, {:>6.0f} a second: {}\n", target.name,
               tally->inputs, 100 * tally->accepted / std::max<uint64_t>(tally->inputs, 1), seconds,
               tally->inputs / seconds, passed ? "nothing found" : "FINDING");
    if (!passed) report_finding(target, folder);
    return passed;
}

const Target* target_named(std::string_view name) {
    std::string names;
    for (const Target* target : all_targets()) {
        if (target->name == name) return target;
        names += fmt::format(" {}", target->name);
    }
    throw Error(name, "there is no such target", "choose from" + names);
}

bool fuzz_all(const fs::path& folder, std::span<char*> words) {
    std::vector<const Target*> targets;
    std::vector<std::string> flags;
    for (const char* word : words) word[0] == '-' ? flags.push_back(word) : targets.push_back(target_named(word));
    void* const shared = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw system_error("mmap");
    tally = static_cast<Tally*>(shared);
    bool passed = true;
    for (const Target* target : targets.empty() ? all_targets() : targets)
        passed &= replay_regressions(*target) && fuzz_target(*target, folder / target->name, flags);
    return passed;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
    Random random(seed);
    Octets input(data, data + size);
    // With no corpus, libFuzzer starts from a single byte.
    if (size <= 1 || random.percent(fresh_percent))
        input = current_target->form.generate(random);
    else
        current_target->form.mutate(input, random);
    return std::copy_n(input.begin(), std::min(input.size(), max_size), data) - data;
}

}  // namespace weir::fuzz

int main(int argc, char** argv) try {
    if (argc >= 2 && argv[1][0] != '-') return weir::fuzz::fuzz_all(argv[1], {argv + 2, argv + argc}) ? 0 : 1;
    fmt::print(stderr, "{}", weir::fuzz::usage);
    return 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "weir-fuzz: %s\n", error.what());
    return 2;
}
