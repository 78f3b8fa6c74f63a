// The owner's commands: `weir-agent send`, `collect`, `where` and `cancel`.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "user/agent/answer/answer.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/files.hpp"
#include "user/agent/quantities.hpp"
#include "user/agent/wording.hpp"
#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/agent/home.hpp"
#include "user/cli/arguments.hpp"
#include "user/host/custody/office.hpp"
#include "user/host/daemon/notice.hpp"
#include "user/run/table.hpp"

namespace weir::cli {
namespace {

using NewsJson = nlohmann::ordered_json;
using NewsKind = host::HostNews::Kind;

constexpr const char* send_footer =
    R"(It prints the journey's id. A host that is down finds the agent waiting when it is back.
Exits with 0 when sent, 1 if a first host rejects it or is busy, and 2 if it cannot proceed.
With --dry-run it exits with 1 unless every host would take it.

Examples:
  weir-agent send retransmits.agent
  weir-agent send retransmits.agent --dry-run)";

constexpr const char* collect_footer =
    R"(Exits with 0 if the answer is complete and sound, 1 if it is not, and 2 if it cannot proceed.

Examples:
  weir-agent collect --wait 60s                      the latest journey
  weir-agent collect retransmits --json
  weir-agent collect 3fa85f64 --out returned.agent   keep the evidence, for inspect)";

constexpr const char* where_footer = R"(Exits with 0 when done, and 2 if it cannot proceed.

Examples:
  weir-agent where
  weir-agent where --list)";

constexpr const char* cancel_footer =
    R"(The agent stops where it is and comes home with what it has, which collect then shows.
Exits with 0 if every host has confirmed, 1 if some have yet to, and 2 if it cannot proceed.

Example:
  weir-agent cancel retransmits)";

/// What the four commands have in common.
struct Errand {
    Home home;
    std::string journey;
    agent::Duration wait = std::chrono::seconds(2);
    bool json = false;

    CLI::Option* add_journey(CLI::App& app) {
        return app.add_option("JOURNEY", journey, "an agent's name or the start of an id; by default, the latest")
            ->type_name("");
    }

    void add_options(CLI::App& app, const std::string& waits_for, const char* footer) {
        const auto take = [this](const std::string& text) {
            const auto duration = agent::parse_duration(text);
            if (!duration) throw Error("--wait " + text, "it is not a time", "write it like 500ms, 60s or 2h");
            wait = *duration;
        };
        app.add_option_function<std::string>("--wait", take, "how long to wait for " + waits_for)->type_name("TIME");
        app.add_flag("--json", json, "report as JSON");
        home.add_options(app, Home::with_key | Home::with_carrier);
        app.footer(footer);
    }

    host::Office open_office(const agent::Keys& keys) const { return {home.made_folder(), keys, home.carrier()}; }
};

struct NewsWords {
    std::string_view key, text;
};

NewsWords words_for(NewsKind kind) {
    switch (kind) {
    case NewsKind::silent: return {"silent", "has not answered"};
    case NewsKind::busy: return {"busy", "is busy; collect --wait keeps trying"};
    case NewsKind::rejected: return {"rejected", "rejected it"};
    case NewsKind::taken: return {"taken", "has taken it"};
    case NewsKind::never_seen: return {"never_seen", "has not seen it"};
    case NewsKind::waiting: return {"waiting", "has it waiting"};
    case NewsKind::running: return {"running", "is running it"};
    case NewsKind::passed_on: return {"passed_on", "has passed it on"};
    case NewsKind::cancelled: return {"cancelled", "has cancelled it"};
    }
    std::abort();
}

std::string news_text(const std::vector<host::HostNews>& news) {
    std::string text;
    for (const auto& [name, kind, cause] : news)
        text += fmt::format("{} {}{}{}\n", name, words_for(kind).text, cause.empty() ? "" : ": ", printable(cause));
    return text;
}

std::string news_json(const agent::JourneyId& journey, const std::vector<host::HostNews>& news) {
    NewsJson hosts = NewsJson::array();
    for (const auto& [name, kind, cause] : news) {
        hosts.push_back({{"name", name}, {"state", words_for(kind).key}});
        if (!cause.empty()) hosts.back()["cause"] = printable(cause);
    }
    return NewsJson{{"journey", agent::hex(journey)}, {"hosts", hosts}}.dump() + '\n';
}

bool any_is(const std::vector<host::HostNews>& news, NewsKind kind) {
    return std::ranges::count(news, kind, &host::HostNews::kind) != 0;
}

void require_carrier(const host::Office& office, std::string_view remedy = {}) {
    if (office.trouble()) throw Error("the carrier", *office.trouble(), remedy);
}

agent::Bundle agent_to_send(const std::string& path, const agent::Keys& keys) {
    if (path.ends_with(".toml")) throw Error(path, "it is a manifest", "make the agent with weir-agent pack first");
    agent::Bundle bundle = agent::read_bundle(agent::read_whole(path, agent::max_bundle_size), path);
    if (const auto flaw = agent::flaw_in(bundle)) throw Error(path, *flaw, "pack it again");
    if (!bundle.trail.empty()) throw Error(path, "it is on a journey already", "send the file that pack wrote");
    if (!keys.find(bundle.owner())) throw Error(path, "another key signed it", "give that --key, or pack it again");
    if (bundle.charter->expires <= agent::now())
        throw Error(path, "it expired at " + agent::time_text(bundle.charter->expires), "pack it again");
    return bundle;
}

int foretell(const agent::Bundle& bundle, const agent::SecretKey& owner, const Errand& errand) {
    constexpr NewsWords words[] = {
        {"takes", "would take it"}, {"refuses", "would refuse it"}, {"unknown", "may or may not take it"}};
    const agent::Cargo cargo = agent::read_cargo(bundle.cargo, bundle.charter.body);
    std::string text;
    NewsJson hosts = NewsJson::array();
    int status = exit_done;
    for (const auto& [name, kind, objection] :
         host::forecast(bundle, owner, *host::open_carrier(errand.home.carrier(), {}))) {
        const NewsWords& said = words[static_cast<size_t>(kind)];
        text += fmt::format("{} {}", name, said.text);
        hosts.push_back({{"name", name}, {"state", said.key}});
        if (kind != host::Forecast::Kind::takes) {
            // Only a host's own words are quoted.
            const std::string cause =
                kind == host::Forecast::Kind::refuses ? agent::objection_text(cargo, objection) : objection.cause;
            text += ": " + cause;
            hosts.back()["cause"] = cause;
            status = exit_refused;
        }
        text += '\n';
    }
    Output("-").write(errand.json ? NewsJson{{"hosts", hosts}}.dump() + '\n' : text);
    return status;
}

std::string list_of(const std::vector<host::Desk::Journey>& journeys, bool json) {
    std::vector<TableRow> rows{{"journey", "agent", "expires"}};
    NewsJson list = NewsJson::array();
    for (const auto& [id, name, expires] : journeys) {
        rows.push_back({agent::short_hex(id), name, agent::time_text(expires)});
        list.push_back({{"journey", agent::hex(id)}, {"name", name}, {"expires", agent::time_text(expires)}});
    }
    return json ? NewsJson{{"journeys", list}}.dump() + '\n' : as_table(rows);
}

}  // namespace

int send_command(int argc, char** argv) {
    Errand errand;
    std::string path;
    bool is_dry_run = false;
    CLI::App app("Starts an agent on a new journey.", "weir-agent send");
    app.add_option("FILE", path, "as pack wrote it")->required()->type_name("");
    app.add_flag("--dry-run", is_dry_run, "only say which hosts would refuse it, and why");
    errand.add_options(app, "the first host to take it (2s)", send_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;

    const agent::Keys keys = errand.home.keys();
    const agent::Bundle packed = agent_to_send(path, keys);
    const agent::SecretKey& owner = *keys.find(packed.owner());
    const agent::Bundle launched = agent::launch(packed, owner);
    if (is_dry_run) return foretell(launched, owner, errand);

    host::Office office = errand.open_office(keys);
    const auto news = office.send(launched, errand.wait);
    Output("-").write(errand.json ? news_json(launched.journey(), news) : agent::short_hex(launched.journey()) + '\n');
    if (news.empty()) require_carrier(office, "do not send it again: it is kept, and collect will send it");
    if (!errand.json) std::fputs(news_text(news).c_str(), stderr);
    return any_is(news, NewsKind::rejected) || any_is(news, NewsKind::busy) ? exit_refused : exit_done;
}

int collect_command(int argc, char** argv) {
    Errand errand{.wait = {}};
    agent::Layout layout;
    std::optional<std::string> out;
    CLI::App app("Takes in what has come home, checks it, and shows the answer.", "weir-agent collect");
    errand.add_journey(app);
    app.add_flag("--by-host", layout.by_host, "show each host's own results too");
    add_rows_option(app, layout.max_rows);
    app.add_option("-o,--out", out, "write all the evidence to this file")->type_name("FILE");
    errand.add_options(app, "the journey to end (not at all)", collect_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;
    if (out == "-") throw Error("--out -", "standard output is for the answer", "give a file");

    const agent::Keys keys = errand.home.keys();
    std::error_code absent;
    if (out && std::filesystem::equivalent(*out, errand.home.key_path(), absent))
        throw Error(*out, "it is the key's file", "choose another for --out");
    host::Office office = errand.open_office(keys);
    const agent::Dossier dossier = office.collect(office.desk().find(errand.journey), errand.wait);
    if (out) agent::replace_whole(*out, agent::Dossier::format.write(dossier));
    const agent::Answer answer = agent::answer_from(dossier, keys.find(dossier.sent.owner()));
    Output("-").write(errand.json ? as_json(answer) : as_text(answer, layout));
    if (!answer.is_settled) require_carrier(office);
    return answer.is_complete ? exit_done : exit_refused;
}

int where_command(int argc, char** argv) {
    Errand errand;
    bool lists = false;
    CLI::App app("Asks each host of a journey whether it has the agent.", "weir-agent where");
    auto* named = errand.add_journey(app);
    app.add_flag("--list", lists, "only list the journeys that have been sent")->excludes(named);
    errand.add_options(app, "the hosts to answer (2s)", where_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;

    host::Office office = errand.open_office(errand.home.keys());
    if (lists) {
        Output("-").write(list_of(office.desk().journeys(), errand.json));
        return exit_done;
    }
    const agent::JourneyId journey = office.desk().find(errand.journey);
    const auto news = office.where(journey, errand.wait);
    require_carrier(office);
    Output("-").write(errand.json ? news_json(journey, news) : news_text(news));
    return exit_done;
}

int cancel_command(int argc, char** argv) {
    Errand errand;
    CLI::App app("Calls an agent home.", "weir-agent cancel");
    errand.add_journey(app);
    errand.add_options(app, "the hosts to confirm (2s)", cancel_footer);
    if (!parse_arguments(app, argc, argv)) return exit_done;

    host::Office office = errand.open_office(errand.home.keys());
    const agent::JourneyId journey = office.desk().find(errand.journey);
    const auto news = office.cancel(journey, errand.wait);
    require_carrier(office, "cancel again once it works");
    Output("-").write(errand.json ? news_json(journey, news) : news_text(news));
    return any_is(news, NewsKind::silent) ? exit_refused : exit_done;
}

}  // namespace weir::cli
