#include "user/agent/harden/harden.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/arguments.hpp"
#include "user/run/table.hpp"

namespace weir::cli {
namespace hardening {
namespace {

using agent::harden::Candidate;
using agent::harden::Hardening;
using agent::harden::Round;
using agent::harden::Score;
using agent::harden::Weakness;
using Json = nlohmann::ordered_json;

constexpr std::array<const char*, 3> cost_names = {"nothing", "tally", "twin"};
constexpr size_t weaknesses_shown = 12;

std::string kind_name(const Weakness& weakness) {
    return std::string(agent::harden::Fault::kind_names[static_cast<size_t>(weakness.kind)]);
}

std::string share(uint64_t part, uint64_t whole) {
    return whole == 0 ? "-" : fmt::format("{:.1f}%", 100.0 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string round_text(const Round& round) {
    std::vector<TableRow> rows{{"fault", "tried", "changed the answer", "caught", "share"}};
    const auto add = [&](std::string_view name, const Score& score) {
        rows.push_back({std::string(name), std::to_string(score.tried), std::to_string(score.changed),
                        std::to_string(score.caught), share(score.caught, score.changed)});
    };
    for (size_t kind = 0; const Score& score : round.scores) add(agent::harden::Fault::kind_names[kind++], score);
    const Score total = round.total();
    add("all", total);
    std::string text = as_table(rows);
    if (total.seamless != 0)
        text += fmt::format(
            "  {} look exactly like other traffic, so only replicas can show them. Of the rest, {} are caught.\n",
            total.seamless, share(total.caught, total.changed - total.seamless));
    if (round.weaknesses.empty()) return text;

    rows = {{"unnoticed", "fault", "where", "source"}};
    for (const Weakness& one : std::span(round.weaknesses).first(std::min(round.weaknesses.size(), weaknesses_shown)))
        rows.push_back({std::to_string(one.count), kind_name(one), one.place, one.code});
    text += '\n' + as_table(rows);
    if (round.weaknesses.size() > weaknesses_shown)
        text += fmt::format("  and {} more; --json shows them\n", round.weaknesses.size() - weaknesses_shown);
    return text;
}

std::string text_of(const Hardening& result, const std::string& manifest) {
    std::string text = fmt::format("As it is, over {}:\n{}\n", counted(result.packets, "packet", "packets"),
                                   round_text(result.before));
    for (const std::string& note : result.notes) text += note + "\n\n";
    if (result.proposals.empty()) {
        text += "No assertion was found that would catch more.\n";
    } else {
        text += fmt::format("Add this to the end of {}:\n\n{}\nWith that, under other faults:\n{}\n",
                            printable(manifest), manifest_lines(result.proposals), round_text(result.after));
        text +=
            fmt::format("A packet then costs at most {} instructions, against {}, and the maps {} KiB, against {}.\n",
                        result.after.max_instructions, result.before.max_instructions, result.after.memory >> 10,
                        result.before.memory >> 10);
    }
    for (const auto& [place, code, line] : result.source_proposals)
        text += fmt::format("\nOnly C can say that this look-up never fails. After {}:\n    {}\nadd:\n    {}\n", place,
                            code, line);
    if (result.false_alarms.empty()) text += fmt::format("No false alarm in {} honest runs.\n", result.honest_runs);
    for (const agent::Ruling& alarm : result.false_alarms)
        text += fmt::format("False alarm: {}: {} fails at an honest host: {}\n", alarm.place, alarm.text, alarm.detail);
    return text;
}

Json json_of(const Score& score) {
    return {{"tried", score.tried}, {"changed", score.changed}, {"caught", score.caught}, {"seamless", score.seamless}};
}

Json json_of(const Round& round) {
    Json json = json_of(round.total());
    json.update({{"max_instructions", round.max_instructions}, {"memory", round.memory}});
    for (size_t kind = 0; const Score& score : round.scores)
        json["kinds"][std::string(agent::harden::Fault::kind_names[kind++])] = json_of(score);
    json["unnoticed"] = Json::array();
    for (const Weakness& one : round.weaknesses)
        json["unnoticed"].push_back(
            {{"kind", kind_name(one)}, {"place", one.place}, {"source", one.code}, {"count", one.count}});
    return json;
}

Json json_of(const Hardening& result) {
    Json proposals = Json::array(), source_proposals = Json::array(), alarms = Json::array();
    for (const Candidate& one : result.proposals)
        proposals.push_back(
            {{"postcondition", one.text}, {"reason", one.reason}, {"adds", cost_names[static_cast<size_t>(one.cost)]}});
    for (const auto& [place, code, line] : result.source_proposals)
        source_proposals.push_back({{"after", place}, {"source", code}, {"add", line}});
    for (const agent::Ruling& alarm : result.false_alarms)
        alarms.push_back({{"place", alarm.place}, {"assertion", alarm.text}, {"detail", alarm.detail}});
    return {{"packets", result.packets},
            {"before", json_of(result.before)},
            {"proposals", proposals},
            {"manifest", manifest_lines(result.proposals)},
            {"source_proposals", source_proposals},
            {"notes", result.notes},
            {"after", json_of(result.after)},
            {"honest_runs", result.honest_runs},
            {"false_alarms", alarms}};
}

}  // namespace
}  // namespace hardening

int harden_command(int argc, char** argv) {
    using agent::harden::Candidate;
    std::string manifest, capture, most = hardening::cost_names.back();
    agent::harden::Options options;
    size_t packets = 2000;
    bool json = false;
    CLI::App app("Runs an agent under simulated bad hosts, and proposes assertions that would catch them.",
                 "weir-agent harden");
    app.option_defaults()->always_capture_default();
    app.add_option("MANIFEST", manifest, "the agent's manifest")->required()->type_name("");
    app.add_option("-r", capture, "a capture of its usual traffic; - is standard input")
        ->required()
        ->type_name("CAPTURE");
    app.add_option("--seed", options.seed, "another seed gives other faults")
        ->check(CLI::NonNegativeNumber.description(""))
        ->type_name("N");
    app.add_option("--faults", options.faults, "how many in each round")
        ->check(CLI::Range(6, 1'000'000).description(""))
        ->type_name("N");
    app.add_option("--honest-runs", options.honest_runs,
                   "how many, on traffic made from the capture, test each proposal")
        ->check(CLI::Range(100, 1'000'000).description(""))
        ->type_name("N");
    app.add_option("--packets", packets, "how many of the capture's first packets to use")
        ->check(CLI::Range(1, 100'000).description(""))
        ->type_name("N");
    app.add_option("--at-most", most,
                   "the code that proposals may add: nothing, a tally, or a twin, which runs it twice")
        ->check(CLI::IsMember(hardening::cost_names).description(""))
        ->type_name("CODE");
    app.add_flag("--json", json, "report as JSON");
    app.footer(
        "Exits with 0 when done, 1 if an assertion fails at an honest host, and 2 if it cannot proceed.\n\n"
        "Example:\n  weir-agent harden retransmits.toml -r usual.pcap");
    if (!parse_arguments(app, argc, argv)) return exit_done;
    check_one_reader((manifest == "-") + (capture == "-"));
    options.most =
        static_cast<Candidate::Cost>(std::ranges::find(hardening::cost_names, most) - hardening::cost_names.begin());

    const agent::Manifest agent = agent::harden::read_without_hosts(manifest);
    Input traffic(capture);
    const auto result = agent::harden::harden(agent, agent::harden::read_sample(traffic, packets), options);
    Output("-").write(json ? hardening::json_of(result).dump(2, ' ', true, hardening::Json::error_handler_t::replace) +
                                 '\n'
                           : hardening::text_of(result, manifest));
    return result.false_alarms.empty() ? exit_done : exit_refused;
}

}  // namespace weir::cli
