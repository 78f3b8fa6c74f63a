// Hardens each agent of filters/ on one capture, pastes the proposals in, and tries other faults over another capture.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tools/bench/sections.hpp"
#include "tools/bench/timing.hpp"
#include "tools/traffic/capture_file.hpp"

namespace weir::bench {
namespace {

constexpr Sample rehearsal_traffic{"rehearsal", 2000, {.seed = 11, .flows = 150, .hosts = 100}};
constexpr Sample trial_traffic{"trial", 3000, {.seed = 12, .flows = 400, .hosts = 60, .short_percent = 2}};

/// The generator never retransmits, so every 20th record is written twice.
std::filesystem::path with_repeats(const Workshop& workshop, const Sample& sample) {
    const std::filesystem::path path = workshop.temporary(sample.name);
    traffic::Generator generator(sample.options);
    traffic::CaptureFile file(path, sample.options.snap_length);
    for (uint64_t count = 0; count < sample.packets; ++count) {
        const Record record = generator.next();
        file.add(record);
        if (count % 20 == 0) file.add(record);
    }
    file.flush();
    return path;
}

struct Catches {
    double changed = 0, caught = 0, seamless = 0;

    Catches& add(const nlohmann::json& score) {
        changed += score["changed"].get<double>();
        caught += score["caught"].get<double>();
        seamless += score["seamless"].get<double>();
        return *this;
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

nlohmann::json harden(const Workshop& workshop, const std::string& manifest, const Sample& sample, const char* most) {
    const std::filesystem::path file = workshop.temporary("agent.toml");
    std::ofstream(file) << manifest;
    return nlohmann::json::parse(workshop.run(
        {workshop.built("weir-agent"), "harden", file, "-r", with_repeats(workshop, sample), "--packets",
         std::to_string(sample.packets), "--seed", std::to_string(sample.options.seed), "--at-most", most, "--json"}));
}

/// Prints a table, with a row for each agent.
Catches harden_all(const Workshop& workshop, const char* most) {
    Table table(fmt::format("Hardened with --at-most {}: % caught of the faults that changed the answer", most),
                {"state", "lying", "failing", "skipped", "withheld", "all", "catchable", "work, x", "seconds"});
    Catches overall;
    for (const auto& [name, manifest] : manifests_to_harden(workshop.built("filters"))) {
        const std::filesystem::path object = workshop.built("filters/" + name + ".o");
        copy_file(object, workshop.temporary(object.filename().string()),
                  std::filesystem::copy_options::overwrite_existing);
        const Stopwatch stopwatch;
        const nlohmann::json rehearsal = harden(workshop, manifest, rehearsal_traffic, most);
        const double seconds = stopwatch.milliseconds() / 1000;
        // A false alarm would make this fail.
        const nlohmann::json trial =
            harden(workshop, manifest + rehearsal["manifest"].get<std::string>(), trial_traffic, "nothing")["before"];

        std::vector<Figure> figures;
        for (const char* kind : {"altered state", "lying helper", "failing helper", "skipped code", "withheld packets"})
            figures.push_back(Catches().add(trial["kinds"][kind]).of_all());
        const Catches all = Catches().add(trial);
        const double work =
            trial["max_instructions"].get<double>() / rehearsal["before"]["max_instructions"].get<double>();
        figures.insert(figures.end(), {all.of_all(), all.of_catchable(), work, seconds});
        table.add(figures, name);
        overall.add(trial);
    }
    return overall;
}

}  // namespace

void measure_hardening(const Workshop& workshop, Summary& summary) {
    summary.note("Faults caught with --at-most nothing", *harden_all(workshop, "nothing").of_all(), "%");
    summary.note("Faults caught with --at-most tally", *harden_all(workshop, "tally").of_all(), "%");
    const Catches with_twins = harden_all(workshop, "twin");
    summary.at_least("Faults caught with --at-most twin", with_twins.of_all(), 90, "%");
    summary.at_least("The same, of those that differ from an honest visit", with_twins.of_catchable(), 90, "%");
}

}  // namespace weir::bench
