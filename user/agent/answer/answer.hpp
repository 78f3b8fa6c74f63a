// From all that an owner has heard of a journey to a judged and merged answer. docs/answers.md has the rules.
#pragma once

#include "user/agent/assertions/assertions.hpp"
#include "user/agent/dossier.hpp"

namespace weir::agent {

struct Progress {
    bool is_settled = false;              ///< Every hand-over is accounted for, or it has expired: waiting is no use.
    std::vector<HostIndex> worth_asking;  ///< Those that seem to have the agent, and those that were called silent.
};

/// It is cheap enough to ask after each letter: no signature is checked while some host plainly has yet to answer.
Progress progress_of(const Dossier& dossier, Time time = now());

/// The verdict on a host. Of several that apply, the last here stands.
enum class Standing : uint8_t {
    not_reached,
    awaited,
    unremarkable,
    corroborated,
    late,
    disputed,  ///< Its word conflicts with another's, and nothing shows whose is true.
    short_of_resources,
    denied_access,
    silent,
    suspect,    ///< Its result is not what the owner expects, which an honest host's can be too.
    outvoted,   ///< It is faulty, unless the replicas saw different traffic.
    tampering,  ///< It signed something that no honest host would.
};

std::string_view name_of(Standing standing);

/// One genuine entry, from any fork.
struct Step {
    enum class Footing : uint8_t { sound, orphaned, unlawful };
    /// What became of its result.
    enum class Use : uint8_t { none, counted, agreed, dissented, superseded, left_out };

    Entry entry;  ///< Unless it is sound, its legs need not be the charter's.
    Digest digest{};
    std::optional<HostIndex> signer;  ///< Nothing, for the owner.
    Footing footing = Footing::sound;
    std::vector<size_t> parents;  ///< Those that are here.
    bool came_home = false;       ///< At the end of a trail with no flaw.
    bool has_result = false;      ///< What it sealed is here.

    std::optional<Findings> findings;  ///< They are well formed. Their text is still a stranger's.
    std::vector<Ruling> rulings;
    std::string shortfall;    ///< Why its result is that of less than a whole stay, if it is.
    bool is_doubted = false;  ///< An assertion or the oracle speaks against its result.
    Use use = Use::none;
};

std::string_view word_for(Step::Footing footing);
std::string_view word_for(Step::Use use);

/// Its own text is safe to print.
struct Answer {
    struct Remark {
        Standing standing;
        std::string text;  ///< It follows the host's name.
    };
    struct Host {
        Standing standing = Standing::not_reached;
        std::vector<Remark> evidence;  ///< Gravest first.
        uint64_t spent = 0;
    };
    struct Results {
        State maps;
        std::map<uint32_t, std::vector<Blob>> events;
        uint64_t packets = 0;
    };
    struct Carried {
        std::string from;
        State maps;
    };

    bool is_complete = false;  ///< Every planned visit has a whole result that can be believed.
    bool is_intact = false;    ///< Nothing in the dossier is forged, altered or against the rules.
    bool is_settled = false;
    bool is_opened = false;  ///< With the owner's key. Otherwise there are no findings, and nothing is merged.

    Charter charter;
    JourneyId journey{};
    Cargo cargo;

    Results merged;
    std::vector<Carried> carried;  ///< As it came home. There is one for each clone.
    size_t visits_planned = 0;     ///< Replicas together make one.
    size_t visits_counted = 0;
    uint64_t spent = 0;  ///< On every fork.

    std::vector<std::string> shortfalls;  ///< Why it is incomplete.
    std::vector<std::string> flaws;       ///< In the evidence, which cannot be laid to any host.
    std::vector<std::string> caveats;
    std::vector<Host> hosts;  ///< One for each of the charter's.
    std::vector<Step> steps;  ///< The launch is first, and a sound one comes after its parents.
};

/// Without the owner's key it judges signatures and the chain only. Throws an `Error` if the key is another's, or if
/// what was sent is itself flawed. Nothing that a host has said makes it throw.
Answer answer_from(const Dossier& dossier, const SecretKey* owner, Time time = now());

struct Layout {
    bool by_host = false;  ///< Each host's own results too.
    size_t max_rows = 20;  ///< In each table. SIZE_MAX for all. A table that is cut short points to `--rows all`.
};

/// Each ends with a newline.
std::string as_text(const Answer& answer, const Layout& layout = {});
std::string as_json(const Answer& answer);

}  // namespace weir::agent
