// `weir learn`: how right it is about packets that it was not shown, and how long it takes.
#include <fmt/format.h>

#include "tools/bench/sections.hpp"
#include "tools/traffic/incidents.hpp"

namespace weir::bench {
namespace {

using Folder = std::filesystem::path;

Folder fresh_folder(const Workshop& workshop, std::string_view name) {
    std::filesystem::create_directories(workshop.temporary(name));
    return workshop.temporary(name);
}

Words learning_from_labels(const Workshop& workshop, const Folder& folder) {
    return {workshop.weir(), "learn", "--wanted", folder / "wanted.pcap", "--unwanted", folder / "unwanted.pcap"};
}

/// From three of the incident's packets, picked at random.
Words learning_from_examples(const Workshop& workshop, const Folder& folder, const std::vector<uint32_t>& numbers,
                             traffic::Random& random) {
    const std::array like{random.pick(numbers), random.pick(numbers), random.pick(numbers)};
    return {workshop.weir(), "learn", "-r", folder / "mixed.pcap", "--like", fmt::format("{}", fmt::join(like, ","))};
}

/// An incident of another seed. Its scores are percentages.
class Exam {
public:
    struct Score {
        double precision, recall;

        bool passes() const { return precision >= 99 && recall >= 99; }
    };

    Exam(const Workshop& workshop, const traffic::IncidentKind& kind)
        : workshop_(workshop),
          folder_(fresh_folder(workshop, "unseen")),
          wanted_(static_cast<double>(write_incident(kind, {.seed = 1000}, folder_).size())) {}

    Score of(const std::string& expression) const {
        const double right = count("wanted.pcap", expression), wrong = count("unwanted.pcap", expression);
        return {100 * right / std::max(right + wrong, 1.0), 100 * right / wanted_};
    }

private:
    double count(const char* file, const std::string& expression) const {
        return std::stod(workshop_.run({workshop_.weir(), "dump", "-r", folder_ / file, "--count", expression}));
    }

    const Workshop& workshop_;
    Folder folder_;
    double wanted_;
};

void measure_accuracy(const Workshop& workshop, Summary& summary) {
    constexpr int draws = 10;
    Table table(fmt::format("Learning: % of unseen packets from two captures, and % of {} draws of three examples that "
                            "reach 99% in both, as the incident starts late or lasts throughout",
                            draws),
                {"precision", "recall", "late", "throughout"});
    const Folder folder = fresh_folder(workshop, "shown");
    traffic::Random random(1);
    double passed = 0;
    for (const traffic::IncidentKind& kind : traffic::incident_kinds()) {
        const Exam exam(workshop, kind);
        std::vector<double> shares;
        for (const uint32_t start : {30, 0}) {
            const auto numbers = write_incident(kind, {.seed = 100 + start, .start_percent = start}, folder);
            int passes = 0;
            for (int draw = 0; draw < draws; ++draw)
                passes += exam.of(workshop.run(learning_from_examples(workshop, folder, numbers, random))).passes();
            shares.push_back(100.0 * passes / draws);
            passed += shares.back() / 2;
        }
        const std::string line = workshop.run(learning_from_labels(workshop, folder));
        const auto [precision, recall] = exam.of(line);
        table.add({precision, recall, shares[0], shares[1]},
                  fmt::format("{}: {}", kind.name, line.substr(0, line.size() - 1)));
    }
    summary.at_least("Learning from two captures, the worst precision", table.least("precision"), 99, "%");
    summary.at_least("Learning from two captures, the worst recall", table.least("recall"), 99, "%");
    summary.note("Learning from three examples, draws that reach 99%",
                 passed / static_cast<double>(traffic::incident_kinds().size()), "%");
}

void measure_learning_time(const Workshop& workshop, Summary& summary) {
    Table table("Learning: seconds for a million packets", {"two captures", "examples"});
    const Folder folder = fresh_folder(workshop, "shown");
    traffic::Random random(1);
    double slowest = 0;
    const auto seconds_for = [&](const Words& words) {
        const double seconds = best_milliseconds(3, workshop.command(words)) / 1000;
        slowest = std::max(slowest, seconds);
        return seconds;
    };
    for (const traffic::IncidentKind& kind : traffic::incident_kinds()) {
        // The usual case, the one with two vectors, and the one that needs the payload.
        if (const std::string_view name = kind.name;
            name != "DNS reflection" && name != "NTP and DNS reflection" && name != "HTTP login flood")
            continue;
        const auto numbers = write_incident(kind, {.packets = 1'000'000, .start_percent = 30}, folder);
        for (const char* name : {"wanted.pcap", "unwanted.pcap", "mixed.pcap"}) workshop.settle(folder / name);
        table.add({seconds_for(learning_from_labels(workshop, folder)),
                   seconds_for(learning_from_examples(workshop, folder, numbers, random))},
                  kind.name);
    }
    summary.at_most("Learning, the slowest for a million packets", slowest, 2, " s");
}

}  // namespace

void measure_learning(const Workshop& workshop, Summary& summary) {
    measure_accuracy(workshop, summary);
    measure_learning_time(workshop, summary);
}

}  // namespace weir::bench
