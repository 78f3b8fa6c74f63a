// `weir-agent inspect`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/agent/answer/answer.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/files.hpp"
#include "user/capture/output.hpp"
#include "user/cli/agent/commands.hpp"
#include "user/cli/agent/description.hpp"
#include "user/cli/agent/home.hpp"
#include "user/cli/arguments.hpp"
#include "user/host/custody/letter.hpp"

namespace weir::cli {
namespace {

/// A returned journey holds many bundles and receipts.
constexpr size_t max_inspected_size = 1 << 30;

/// In the order of `Letter::Content`.
constexpr std::string_view letter_words[] = {"an agent",   "a query",        "a reply",   "a receipt", "a statement",
                                             "an inquiry", "a cancellation", "a message", "thanks"};
static_assert(std::size(letter_words) == std::variant_size_v<host::Letter::Content>);

class Inspection {
public:
    Inspection(const Home& home, std::string path) : home_(home), path_(std::move(path)) {
        keys_ = at_hand(home.names_key(), &Home::key_path, &Home::keys);
        roster_ = at_hand(home.names_roster(), &Home::roster_path, &Home::roster);
    }

    void examine(Bytes bytes) {
        if (host::Letter::format.starts(bytes)) return examine_letter(bytes);
        if (agent::Dossier::format.starts(bytes)) return examine_dossier(bytes);
        if (agent::Roster::format.starts(bytes))
            throw Error(path_, "this is a roster", "see it with weir-agent roster show --roster " + path_);
        examine_bundle(bytes);
    }

    bool passes() const { return flaws_.empty(); }

    std::string text() const {
        const auto lines = [](const auto& all) { return fmt::to_string(fmt::join(all, "\n")); };
        return text_ + under_heading("note", lines(notes_)) + under_heading("FLAW", lines(flaws_)) +
               under_heading("checked", passes() ? "every signature is genuine, and nothing has been altered" : "");
    }

    std::string json() {
        json_["notes"] = notes_;
        json_["flaws"] = flaws_;
        json_["intact"] = passes();
        return json_.dump() + "\n";
    }

private:
    /// What was not asked for only adds to the report, so it is no error if that cannot be had.
    template <class Thing>
    std::optional<Thing> at_hand(bool is_asked_for, std::filesystem::path (Home::*path)() const,
                                 Thing (Home::*read)() const) {
        if (is_asked_for) return (home_.*read)();
        bool is_there = false;
        try {
            is_there = access((home_.*path)().c_str(), F_OK) == 0;
            if (is_there) return (home_.*read)();
        } catch (const Error& error) {
            if (is_there) notes_.push_back(fmt::format("not used: {}", error.what()));
        }
        return std::nullopt;
    }

    void examine_letter(Bytes bytes) {
        std::vector<agent::SecretKey> keys;
        if (keys_) keys = keys_->all();
        const auto letter = host::open_letter(bytes, keys);
        if (!letter)
            throw Error(path_,
                        keys_ ? "this letter is sealed to another key, or has been altered" : "this letter is sealed",
                        "give its recipient's key with --key");
        const std::string_view holds = letter_words[letter->body.content.index()];
        text_ += under_heading("letter", fmt::format("{}\nfrom {}\nto {}", holds, known_as(letter->signer),
                                                     known_as(letter->body.recipient)));
        json_["kind"] = "letter";
        json_["letter"] = {{"from", letter->signer.text()}, {"to", letter->body.recipient.text()}, {"holds", holds}};
        if (roster_ && roster_->body.has_revoked(letter->signer))
            flaws_.emplace_back("the roster has revoked its sender's key");
        std::visit([&](const auto& content) { examine_content(content); }, letter->body.content);
    }

    void examine_content(const host::Transfer& transfer) { examine_bundle(transfer.bundle); }
    void examine_content(const agent::Link& receipt) { examine_content(receipt.entry); }
    void examine_content(const host::Reply& reply) {
        if (reply.rejection) examine_content(*reply.rejection);
    }
    void examine_content(const auto& content) {
        if constexpr (requires { content.is_genuine(); })
            if (!content.is_genuine()) flaws_.emplace_back("what it holds is not as that was signed");
    }

    void examine_bundle(Bytes bytes) {
        const agent::Bundle bundle = agent::read_bundle(bytes, path_);
        json_.emplace("kind", bundle.trail.empty() ? "packed" : "travelling");
        if (const auto flaw = agent::flaw_in(bundle)) flaws_.push_back(printable(*flaw));
        describe(bundle);
        if (bundle.trail.empty()) return;
        text_ += trail_text(bundle);
        json_["journey"] = trail_json(bundle);
    }

    void examine_dossier(Bytes bytes) {
        const auto dossier = agent::Dossier::format.read<agent::Dossier>(bytes, path_);
        json_["kind"] = "returned";
        if (const auto flaw = agent::flaw_in(dossier.sent)) flaws_.push_back("as it was sent, " + printable(*flaw));
        if (dossier.sent.trail.empty()) flaws_.emplace_back("it was never sent");
        const bool can_be_judged = passes();
        if (!describe(dossier.sent) || !can_be_judged) return;

        const agent::SecretKey* owner = keys_ ? keys_->find(dossier.sent.owner()) : nullptr;
        if (!owner) notes_.emplace_back("its results are sealed, and only its owner's key opens them");
        const agent::Answer answer = agent::answer_from(dossier, owner);
        text_ += "\n" + agent::as_text(answer) + "\n";
        json_["answer"] = nlohmann::ordered_json::parse(agent::as_json(answer));
        if (!answer.is_intact) flaws_.emplace_back("some of what came home is forged, altered or against the rules");
    }

    /// Returns whether its programs can be read.
    bool describe(const agent::Bundle& bundle) {
        std::optional<agent::Cargo> cargo;
        try {
            if (agent::digest_of_cargo(bundle.cargo) == bundle.charter->cargo)
                cargo = agent::read_cargo(bundle.cargo, bundle.charter.body);
        } catch (const Error& error) {
            flaws_.emplace_back(error.what());
        }
        text_ += charter_text(bundle.charter, cargo ? &*cargo : nullptr);
        json_["agent"] = charter_json(bundle.charter, cargo ? &*cargo : nullptr);

        if (keys_ && keys_->find(bundle.owner()))
            notes_.emplace_back("the owner's key is yours");
        else
            notes_.emplace_back("anyone can make a key, so see that the owner's is the one that you expect");
        if (roster_) compare_with(roster_->body, bundle.charter);
        return cargo.has_value();
    }

    void compare_with(const agent::Roster& roster, const agent::Signed<agent::Charter>& charter) {
        if (roster.has_revoked(charter.signer)) flaws_.emplace_back("the roster has revoked its owner's key");
        std::vector<std::string_view> strangers;
        for (const agent::Destination& host : charter->hosts) {
            if (roster.has_revoked(host.key))
                flaws_.push_back(fmt::format("the roster has revoked the key of {}", host.name));
            if (!roster.vouches_for(host)) strangers.push_back(host.name);
        }
        // The roster that happens to be at hand may be another fleet's.
        if (strangers.empty())
            notes_.push_back(fmt::format("serial {} of the roster vouches for every host", roster.serial));
        else
            (home_.names_roster() ? flaws_ : notes_)
                .push_back(fmt::format("the roster does not vouch for {}", fmt::join(strangers, ", ")));
    }

    std::string known_as(const agent::PublicKey& key) const {
        const auto host = roster_ ? roster_->body.holder_of(key) : std::nullopt;
        return host ? fmt::format("{} ({})", key.text(), *host) : key.text();
    }

    const Home& home_;
    std::string path_;
    std::vector<std::string> notes_, flaws_;
    std::optional<agent::Keys> keys_;
    std::optional<agent::Signed<agent::Roster>> roster_;
    std::string text_;
    nlohmann::ordered_json json_;
};

}  // namespace

int inspect_command(int argc, char** argv) {
    Home home;
    std::string path;
    bool json = false;
    CLI::App app(
        "Explains an agent and checks every signature in it, offline. A key or a roster, if one is at hand, tells "
        "more.",
        "weir-agent inspect");
    app.add_option("FILE", path, "an agent as packed, travelling or returned, or a letter that is sealed to your key")
        ->required();
    app.add_flag("--json", json, "print JSON");
    home.add_options(app, Home::with_key | Home::with_roster);
    app.footer(
        "Exits with 0 if it is sound, 1 if it has a flaw, and 2 if it cannot proceed.\n\n"
        "Example:\n  weir-agent inspect retransmits.agent");
    if (!parse_arguments(app, argc, argv)) return exit_done;

    const agent::Blob bytes = agent::read_whole(path, max_inspected_size);
    Inspection inspection(home, path);
    inspection.examine(bytes);
    Output("-").write(json ? inspection.json() : inspection.text());
    return inspection.passes() ? exit_done : exit_refused;
}

}  // namespace weir::cli
