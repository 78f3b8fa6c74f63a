// `weir-agent roster`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/agent/files.hpp"
#include "user/agent/quantities.hpp"
#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/agent/home.hpp"
#include "user/cli/arguments.hpp"

namespace weir::cli {
namespace {

using agent::Roster;

struct RosterArguments {
    Home home;
    std::string name, key;
    std::vector<std::string> labels;
    bool revokes = false;
    bool json = false;

    agent::PublicKey public_key() const { return agent::public_key_from(key, "KEY"); }
    std::set<std::string> label_set() const { return {labels.begin(), labels.end()}; }
};

std::vector<std::string> key_texts(const auto& keys) {
    std::vector<std::string> texts;
    for (const agent::PublicKey& key : keys) texts.push_back(key.text());
    return texts;
}

std::string roster_json(const agent::Signed<Roster>& roster) {
    auto hosts = nlohmann::ordered_json::array();
    for (const auto& [name, host] : roster->hosts)
        hosts.push_back(
            {{"name", name}, {"key", host.key.text()}, {"labels", host.labels}, {"former", key_texts(host.former)}});
    const nlohmann::ordered_json json{{"signed_by", roster.signer.text()},
                                      {"serial", roster->serial},
                                      {"issued", agent::time_text(roster->issued)},
                                      {"hosts", hosts},
                                      {"revoked", key_texts(roster->revoked)}};
    return json.dump() + "\n";
}

std::string roster_text(const agent::Signed<Roster>& roster) {
    std::string text = fmt::format("serial {}, issued {}\nsigned by {}\n\n", roster->serial,
                                   agent::time_text(roster->issued), roster.signer.text());
    size_t width = std::string_view("revoked").size();
    for (const auto& [name, host] : roster->hosts) width = std::max(width, name.size());
    const auto add = [&](std::string_view name, const agent::PublicKey& key, std::string_view rest) {
        text += fmt::format("{:{}}  {}{}{}\n", name, width, key.text(), rest.empty() ? "" : "  ", rest);
    };
    for (const auto& [name, host] : roster->hosts) {
        add(name, host.key, fmt::to_string(fmt::join(host.labels, " ")));
        for (const agent::PublicKey& key : host.former) add("", key, "(former)");
    }
    if (!roster->hosts.empty() && !roster->revoked.empty()) text += "\n";
    for (const agent::PublicKey& key : roster->revoked) add("revoked", key, "");
    return text;
}

/// Nothing is trusted here, so it needs no key.
void show_roster(const RosterArguments& arguments) {
    const Home& home = arguments.home;
    std::error_code missing;
    const auto roster = exists(home.roster_path(), missing)
                            ? agent::read_roster(home.roster_path(), home.roster_signer())
                            : home.roster();
    Output("-").write(arguments.json ? roster_json(roster) : roster_text(roster));
}

void change_roster(std::string_view verb, Roster& roster, const RosterArguments& arguments) {
    const std::string& name = arguments.name;
    if (verb == "add") roster.add(name, arguments.public_key(), arguments.label_set());
    if (verb == "label") roster.relabel(name, arguments.label_set());
    if (verb == "remove") roster.remove(name);
    if (verb == "revoke")
        roster.revoke(name.find(':') != name.npos ? agent::public_key_from(name, "KEY") : roster.host_named(name).key);
    if (verb == "rotate") {
        roster.rotate(name, arguments.public_key());
        if (arguments.revokes) roster.revoke(agent::PublicKey(roster.host_named(name).former.front()));
    }
}

/// Hosts know a roster by its signer, so that stays the same through a rotation of the administrator's own key.
void edit_roster(std::string_view verb, const RosterArguments& arguments) {
    const Home& home = arguments.home;
    const agent::Keys keys = home.keys();
    if (!home.names_roster()) home.made_folder();
    const std::filesystem::path path = home.roster_path();
    const Descriptor turn = agent::take_turn_at(path);
    std::error_code missing;
    const bool is_new = verb == "add" && !exists(path, missing);
    const agent::PublicKey own = keys.current.public_key();
    auto roster = is_new ? agent::Signed<Roster>{{}, home.roster_signer().value_or(own)} : home.roster();
    const agent::SecretKey* signer = keys.find(roster.signer);
    if (!signer)
        throw Error(path.string(), fmt::format("only the holder of {} can change it", roster.signer.text()),
                    "give that key with --key");
    if (verb == "sign") signer = &keys.current;

    change_roster(verb, roster.body, arguments);
    if (roster->has_revoked(signer->public_key()))
        throw Error(path.string(), "it cannot be signed by a key that it revokes",
                    "run weir-agent key --rotate and weir-agent roster sign first");
    roster = agent::issue(std::move(roster.body), *signer);
    agent::write_roster(path, roster);
    fmt::print(stderr, "wrote serial {} of {}; copy it to each host\n", roster->serial, printable(path.string()));
}

constexpr const char* roster_statuses = "Exits with 0 when done, and 2 if it cannot proceed.";

void add_roster_verbs(CLI::App& app, RosterArguments& arguments) {
    const auto verb = [&](const char* name, const char* help, const char* example) {
        CLI::App* command = app.add_subcommand(name, help);
        arguments.home.add_options(*command, Home::with_key | Home::with_roster);
        return command->footer(fmt::format("{}\n\nExample:\n  weir-agent roster {}{}", roster_statuses, name, example));
    };
    const auto with_name = [&](CLI::App* command) {
        command->add_option("NAME", arguments.name, "the host's name")->required();
        return command;
    };
    const auto with_key = [&](CLI::App* command) {
        with_name(command)->add_option("KEY", arguments.key, "what weir-agent key printed on that host")->required();
        return command;
    };
    with_key(verb("add", "enrol a host", " web1 weir:KEY --label web"))
        ->add_option("--label", arguments.labels, "a label by which manifests can choose it")
        ->type_name("LABEL")
        ->delimiter(',')
        ->allow_extra_args(false);
    with_name(verb("label", "give a host these labels, and no others", " web1 web edge"))
        ->add_option("LABEL", arguments.labels, "a label by which manifests can choose it")
        ->delimiter(',');
    with_key(verb("rotate", "give a host a new key; journeys under way keep to the old", " web1 weir:NEW_KEY"))
        ->add_flag("--revoke", arguments.revokes, "the old one was stolen: revoke it");
    verb("revoke", "refuse a host's key or an owner's for ever", " web1")
        ->add_option("NAME|KEY", arguments.name, "a host's name, or any public key")
        ->required();
    with_name(verb("remove", "take a host out, so that it can be enrolled again later", " web1"));
    verb("sign", "sign it with your newest key, which hosts must then name as signed_by", "");
    verb("show", "list the hosts and the revoked keys", " --json")->add_flag("--json", arguments.json, "print JSON");
}

}  // namespace

int roster_command(int argc, char** argv) {
    RosterArguments arguments;
    CLI::App app("Keeps the signed list of a fleet's hosts, with their keys and labels.", "weir-agent roster");
    arguments.home.add_options(app, Home::with_key | Home::with_roster);
    add_roster_verbs(app, arguments);
    app.require_subcommand(0, 1);
    app.footer(roster_statuses + std::string("\n\nExamples:\n  weir-agent roster add web1 weir:KEY --label web\n  "
                                             "weir-agent roster rotate web1 weir:NEW_KEY"));
    if (!parse_arguments(app, argc, argv)) return exit_done;

    const std::string verb = app.get_subcommands().empty() ? "show" : app.get_subcommands().front()->get_name();
    if (verb == "show")
        show_roster(arguments);
    else
        edit_roster(verb, arguments);
    return exit_done;
}

}  // namespace weir::cli
