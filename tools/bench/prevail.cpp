#include "tools/bench/prevail.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>

namespace weir::bench {
namespace {

auto version_of(const std::filesystem::path& file) { return last_write_time(file).time_since_epoch().count(); }

}  // namespace

Prevail::Prevail(std::filesystem::path command, const Workshop& workshop)
    : command_(std::move(command)), workshop_(workshop), kept_(workshop.kept("prevail.txt")) {
    std::ifstream lines(kept_);
    int verdict = 0;
    double microseconds = 0;
    for (std::string key; std::getline(lines >> verdict >> microseconds >> std::ws, key);)
        results_[key] = {static_cast<Verdict>(verdict), microseconds};
}

Prevail::Result Prevail::judge(const std::filesystem::path& file, const Object& object, const Object::Entry& entry) {
    // weir always proves termination and allows packet loads, and PREVAIL has to be asked.
    Words words{command_, file, "--section", entry.section, "--termination", "--include_groups", "packet"};
    if (std::ranges::count(object.programs, entry.section, &Object::Entry::section) > 1)
        words.insert(words.end(), {"--function", entry.program.name});

    const std::string key = fmt::format("{} {} {}", version_of(command_), version_of(file), fmt::join(words, " "));
    if (const auto found = results_.find(key); found != results_.end()) return found->second;
    const Result result = measure(std::move(words));
    std::ofstream(kept_, std::ios::app) << fmt::format("{} {} {}\n", static_cast<int>(result.verdict),
                                                       result.microseconds, key);
    return results_[key] = result;
}

Prevail::Result Prevail::measure(Words words) const {
    Command command = workshop_.command(std::move(words));
    command.seconds = time_limit_seconds;
    const Cost whole = Child(command).finish();
    if (WIFSIGNALED(whole.status) && WTERMSIG(whole.status) == SIGALRM) return {Verdict::out_of_time};
    if (whole.status != 0) return {Verdict::refused};

    // This does all but the analysis, and prints the flow graph too, so subtracting it errs in PREVAIL's favour.
    command.words.emplace_back("--cfg");
    const Cost rest = Child(command).wait();
    return {Verdict::accepted, std::max(whole.cpu_milliseconds - rest.cpu_milliseconds, 0.0) * 1000};
}

}  // namespace weir::bench
