// `weir learn`. Standard output gets the expression alone, so that `$(...)` can take it.
#include "user/learn/learn.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/cli/arguments.hpp"
#include "user/cli/commands.hpp"
#include "user/cli/dump.hpp"
#include "user/learn/packet_numbers.hpp"
#include "user/run/report.hpp"

namespace weir::cli {
namespace {

struct LearnArguments {
    std::string capture;
    std::vector<std::string> like, unlike, wanted, unwanted;
    learn::Options options;
    bool json = false;

    bool has_examples() const { return !like.empty(); }
};

constexpr const char* learn_footer =
    R"(Give -r with --like, or --wanted with --unwanted. weir dump -# numbers a capture's packets.
Exits with 0 if it prints an expression, 1 if no short one tells the packets apart, and 2 if it cannot proceed.

Examples:
  weir learn -r in.pcap --like 3,17,22
  weir learn --wanted flood.pcap --unwanted quiet.pcap --ignore src-host)";

std::optional<LearnArguments> parse_learn_arguments(int argc, char** argv) {
    LearnArguments arguments;
    double percent = 100 * arguments.options.tolerance;
    CLI::App app("Prints a short filter expression that selects packets like the examples.", "weir learn");
    const auto add_list = [&](const char* name, std::vector<std::string>& list, const char* type,
                              const std::string& help) { return app.add_option(name, list, help)->type_name(type); };
    CLI::Option* const capture =
        app.add_option("-r", arguments.capture, "a capture that holds an incident; - is standard input")
            ->type_name("CAPTURE");
    CLI::Option* const like =
        add_list("--like", arguments.like, "NUMBERS", "a few of the incident's packets, such as 3,17,22-30")
            ->needs(capture);
    capture->needs(like);
    add_list("--unlike", arguments.unlike, "NUMBERS", "packets that are no part of it")->needs(like);
    CLI::Option* const wanted =
        add_list("--wanted", arguments.wanted, "CAPTURE", "in place of -r: packets to select")->excludes(capture);
    wanted->needs(add_list("--unwanted", arguments.unwanted, "CAPTURE", "and packets not to")->needs(wanted));
    add_list("--ignore", arguments.options.ignored, "FIELDS", "test none of these: " + learn::topics())->delimiter(',');
    app.add_option("--tolerance", percent, "how many of the labelled packets it may get wrong (1)")
        ->type_name("PERCENT");
    app.add_flag("--json", arguments.json, "report as JSON");
    app.footer(learn_footer);
    if (!parse_arguments(app, argc, argv)) return std::nullopt;

    if (!*capture && !*wanted)
        throw Error("learn", "there are no examples",
                    "give -r CAPTURE --like 3,17,22, or --wanted CAPTURE --unwanted CAPTURE");
    if (!(percent >= 0 && percent <= 100)) throw Error("--tolerance", "is not a percentage", "choose 0 to 100");
    arguments.options.tolerance = percent / 100;
    check_one_reader(std::ranges::count(arguments.wanted, "-") + std::ranges::count(arguments.unwanted, "-"));
    learn::check_topics(arguments.options.ignored);
    return arguments;
}

learn::Learnt learn_as_told(const LearnArguments& arguments) {
    learn::Packets all;
    if (arguments.has_examples()) {
        const learn::PacketNumbers like("--like", fmt::format("{}", fmt::join(arguments.like, ",")));
        const learn::PacketNumbers unlike("--unlike", fmt::format("{}", fmt::join(arguments.unlike, ",")));
        all.read(arguments.capture);
        return learn_from_examples(all, like.indices(all.size()), unlike.indices(all.size()), arguments.options);
    }
    for (const std::string& path : arguments.wanted) all.read(path);
    const uint32_t wanted_count = all.size();
    for (const std::string& path : arguments.unwanted) all.read(path);
    return learn_from_labels(all, wanted_count, arguments.options);
}

learn::Indices numbered_from_one(learn::Indices indices) {
    for (uint32_t& index : indices) ++index;
    return indices;
}

uint32_t typical_number(const learn::Doubt& doubt) { return doubt.packets[doubt.packets.size() / 2] + 1; }

nlohmann::ordered_json learnt_json(const learn::Learnt& learnt) {
    using Object = nlohmann::ordered_json;
    const auto of_count = [](const learn::Count& count) {
        return Object{
            {"packets", count.packets}, {"matched", count.selected}, {"mistakes", numbered_from_one(count.mistakes)}};
    };
    const Object expression = learnt.expression.empty() ? Object() : Object(learnt.expression);
    Object json = {{"expression", learnt.tells_apart ? expression : Object()}};
    if (!learnt.tells_apart) json["closest"] = expression;
    json.update({{"packets", learnt.all.packets},
                 {"matched", learnt.all.selected},
                 {"wanted", of_count(learnt.wanted)},
                 {"unwanted", of_count(learnt.unwanted)},
                 {"too_few_examples", learnt.is_rote},
                 {"doubts", Object::array()}});
    for (const learn::Doubt& doubt : learnt.doubts)
        json["doubts"].push_back({{"failing", doubt.test},
                                  {"packets", doubt.packets.size()},
                                  {"matched", doubt.are_included},
                                  {"example", typical_number(doubt)}});
    return json;
}

std::string count_text(const learn::Count& count, std::string_view label, std::string_view mistaken) {
    std::string text = fmt::format("{} of {} {}", count.selected, count.packets, label);
    if (count.mistakes.empty()) return text;
    const uint64_t wrong = mistaken.empty() ? count.selected : count.packets - count.selected;
    return fmt::format("{} ({}packet {}{})", text, mistaken, fmt::join(numbered_from_one(count.mistakes), ", "),
                       wrong > count.mistakes.size() ? ", ..." : "");
}

std::string counts_text(const learn::Learnt& learnt, bool has_examples) {
    if (!has_examples)
        return count_text(learnt.wanted, "wanted", "not ") + " and " + count_text(learnt.unwanted, "unwanted", "");
    std::string text = fmt::format("{} of {}, with {}", learnt.all.selected, packets(learnt.all.packets),
                                   count_text(learnt.wanted, "--like", "not "));
    return learnt.unwanted.packets == 0 ? text : text + " and " + count_text(learnt.unwanted, "--unlike", "");
}

void explain_learnt(const learn::Learnt& learnt, bool has_examples) {
    note("matches {}", counts_text(learnt, has_examples));
    if (learnt.sees_tags) note("it depends on VLAN tags, which most devices hide from XDP; attach it with --hook tc");
    if (learnt.is_rote) warn("there are so few packets that the expression may only list them; give more of each kind");
    if (has_examples && learnt.all.selected > learnt.all.packets / 2)
        warn(
            "that is most of the capture; if the incident is smaller, name a packet that is no part of it with "
            "--unlike");
    for (const learn::Doubt& doubt : learnt.doubts)
        note("in doubt: {} {} without '{}', such as {}; if {}, add it to {}",
             doubt.are_included ? "it takes in" : "it leaves out", packets(doubt.packets.size()), doubt.test,
             typical_number(doubt), doubt.are_included ? "that does not belong" : "that belongs",
             doubt.are_included ? "--unlike" : "--like");
}

void explain_failure(const learn::Learnt& learnt, bool has_examples) {
    note("weir: no short expression tells these packets apart; {}",
         has_examples ? "check the numbers against weir dump -#"
                      : "check that neither capture holds the other's kind, or raise --tolerance");
    if (!learnt.expression.empty())
        note("the closest is: {}\nit matches {}", learnt.expression, counts_text(learnt, has_examples));
}

}  // namespace

int learn_command(int argc, char** argv) {
    const std::optional<LearnArguments> arguments = parse_learn_arguments(argc, argv);
    if (!arguments) return exit_done;
    const learn::Learnt learnt = learn_as_told(*arguments);
    if (arguments->json) {
        print(compact(learnt_json(learnt)) + '\n');
    } else if (learnt.tells_apart) {
        print(learnt.expression + '\n');
        explain_learnt(learnt, arguments->has_examples());
    } else {
        explain_failure(learnt, arguments->has_examples());
    }
    return learnt.tells_apart ? exit_done : exit_refused;
}

}  // namespace weir::cli
