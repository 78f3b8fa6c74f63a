// Hardens each agent of filters/ on one capture, pastes the proposals in, and tries other faults over another capture.
#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tools/bench/sections.hpp"
#include "vm/base/bytes.hpp"

namespace weir::bench {
namespace {

constexpr Sample rehearsal_traffic{"rehearsal", 2000, {.seed = 11, .flows = 150, .hosts = 100}};
constexpr Sample trial_traffic{"trial", 3000, {.seed = 12, .flows = 400, .hosts = 60, .short_percent = 2}};

/// The generator never retransmits, so every 20th record is written twice.
std::filesystem::path with_repeats(const Workshop& workshop, const Sample& sample) {
    constexpr size_t file_header = 24, record_header = 16, captured_offset = 8;
    const std::string plain = read_text(workshop.file_of(sample));
    const std::filesystem::path path = workshop.temporary(sample.name);
    std::ofstream out(path);
    out << plain.substr(0, file_header);
    for (size_t at = file_header, count = 0; at < plain.size(); ++count) {
        const std::string record =
            plain.substr(at, record_header + load<uint32_t>(&bytes_of(plain)[at + captured_offset]));
        out << record << (count % 20 == 0 ? record : "");
        at += record.size();
    }
    return path;
}

struct Catches {
    double changed = 0, caught = 0, seamless = 0;

    void add(const nlohmann::json& score) {
        changed += score["changed"].get<double>();
        caught += score["caught"].get<double>();
        seamless += score["seamless"].get<double>();
    }
    Figure of_all() const { return changed > 0 ? Figure(100 * caught / changed) : std::nullopt; }
    Figure of_catchable() const { return Catches{changed - seamless, caught}.of_all(); }
};

/// The agents' manifests, and one for each of the other programs that only counts. All are beside their objects.
std::map<std::string, std::string> manifests_to_harden(const std::filesystem::path& filters) {
    std::map<std::string, std::string> manifests;
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(filters / "agents"))
        if (file.extension() == ".toml") manifests["agents/" + file.stem().string()] = read_text(file);
    for (const char* name : {"flows", "talkers"}) manifests[name] = fmt::format("program = '{}.o'\n", name);
    return manifests;
}

}  // namespace

void measure_hardening(const Workshop& workshop, Summary& summary) {
    const std::filesystem::path built = workshop.weir().parent_path(), manifest = workshop.temporary("agent.toml");
    const auto harden = [&](const std::string& text, const Sample& sample, const char* most) {
        std::ofstream(manifest) << text;
        return nlohmann::json::parse(
            workshop.run({built / "weir-agent", "harden", manifest, "-r", with_repeats(workshop, sample), "--packets",
                          std::to_string(sample.packets), "--seed", std::to_string(sample.options.seed), "--at-most",
                          most, "--json"}));
    };
    const std::vector<std::string> kinds = {"altered state", "lying helper", "failing helper", "skipped code",
                                            "withheld packets"};
    for (const char* most : {"nothing", "tally", "twin"}) {
        Table table(fmt::format("Hardened with --at-most {}: % caught of the faults that changed the answer", most),
                    {"state", "lying", "failing", "skipped", "withheld", "all", "catchable", "work, x", "seconds"});
        Catches overall;
        for (const auto& [name, text] : manifests_to_harden(built / "filters")) {
            const std::filesystem::path object = built / "filters" / (name + ".o");
            std::filesystem::copy_file(object, manifest.parent_path() / object.filename(),
                                       std::filesystem::copy_options::overwrite_existing);
            const auto start = std::chrono::steady_clock::now();
            const nlohmann::json first = harden(text, rehearsal_traffic, most);
            const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
            // A false alarm would make this fail.
            const nlohmann::json round =
                harden(text + first["manifest"].get<std::string>(), trial_traffic, "nothing")["before"];

            std::vector<Figure> figures;
            Catches all;
            for (const std::string& kind : kinds) {
                Catches one;
                one.add(round["kinds"][kind]);
                figures.push_back(one.of_all());
            }
            all.add(round);
            overall.add(round);
            const double work =
                round["max_instructions"].get<double>() / first["before"]["max_instructions"].get<double>();
            figures.insert(figures.end(), {all.of_all(), all.of_catchable(), work, time.count()});
            table.add(figures, name);
        }
        const std::string work = fmt::format("Faults caught with --at-most {}", most);
        if (most != std::string_view("twin")) {
            summary.note(work, *overall.of_all(), "%");
            continue;
        }
        summary.at_least(work, overall.of_all(), 90, "%");
        summary.at_least("The same, of those that differ from an honest visit", overall.of_catchable(), 90, "%");
    }
}

}  // namespace weir::bench
