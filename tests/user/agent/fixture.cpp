#include "tests/user/agent/fixture.hpp"

#include <iterator>
#include <mutex>
#include <sstream>

#include "tests/support/clang.hpp"
#include "tests/support/process.hpp"
#include "vm/base/error.hpp"

namespace weir::test {
namespace {

/// The guest that runs the live suites has no compiler.
bool is_prebuilt(std::string_view source) { return source.ends_with(".o"); }

bool is_c_source(std::string_view source) {
    return is_prebuilt(source) || source.find("#include") != source.npos || source.find("SEC(") != source.npos;
}

}  // namespace

const std::string_view counter_source = "agent_counter.o";

const std::string& program_bytes(std::string_view source) {
    static std::mutex mutex;
    static std::map<std::string, std::string, std::less<>> known;
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(source); found != known.end()) return found->second;
    if (is_prebuilt(source)) {
        const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "attach-programs";
        return known.emplace(source, read_file(folder / source)).first->second;
    }
    return known.emplace(source, is_c_source(source) ? compile_bpf(source) : source).first->second;
}

Fleet::Fleet(const std::vector<std::string>& enrolled) {
    agent::Roster all;
    for (const std::string& line : enrolled) {
        std::istringstream words(line);
        std::string name;
        words >> name;
        const agent::SecretKey& key = hosts.emplace(name, agent::SecretKey::generate()).first->second;
        all.add(name, key.public_key(), {std::istream_iterator<std::string>(words), {}});
    }
    roster = agent::issue(std::move(all), owner);
}

agent::Bundle Fleet::pack(std::string_view manifest, std::string_view source) const {
    const Scratch scratch;
    const Setting stated = Setting::parse(manifest, "agent.toml");
    std::string text;
    if (!stated.find("filter")) {
        const std::string file = is_c_source(source) ? "agent.o" : "agent.s";
        scratch.write(file, program_bytes(source));
        if (!stated.find("program")) text += "program = \"" + file + "\"\n";
    }
    if (!stated.find("stay")) text += "stay = \"1s\"\n";
    scratch.write("agent.toml", text.append(manifest));
    auto outcome = agent::pack(agent::read_manifest(scratch / "agent.toml", roster.body), owner);
    if (const auto* unfit = std::get_if<agent::Unfit>(&outcome)) throw Error("unfit", unfit->explanation);
    return std::get<agent::Bundle>(std::move(outcome));
}

agent::Bundle Fleet::launch(std::string_view manifest, std::string_view source) const {
    return agent::launch(pack(manifest, source), owner);
}

void Fleet::write_to(const Scratch& scratch) const {
    std::filesystem::create_directories(scratch / "home");
    agent::write_key(scratch / "home/key", {owner});
    agent::write_roster(scratch / "home/roster", roster);
    for (const auto& [name, key] : hosts) agent::write_key(scratch / (name + ".key"), {key});
}

}  // namespace weir::test
