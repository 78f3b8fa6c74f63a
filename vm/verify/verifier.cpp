#include "vm/verify/verifier.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "vm/verify/analysis.hpp"

namespace weir {
namespace {

/// How many blocks before a failure are followed path by path, on each further attempt.
constexpr BlockId windows[] = {8, 48, 384};

uint64_t map_bytes(const Program& program, const Code& code, const Facts& facts) {
    std::set<MapIndex> named;
    for (Pc pc = 0; pc < code.size(); ++pc)
        if (const auto map = map_named_by(code[pc]); map && facts.at[pc].reached) named.insert(*map);
    uint64_t total = 0;
    for (const MapIndex index : named) total += std::min((*program.maps)[index].memory_bytes(), UINT64_MAX - total);
    return total;
}

}  // namespace

std::pair<Code, FlowGraph> analysable(const Program& program) {
    if (program.slots.size() > max_program_size)
        throw Refusal{
            {},
            fmt::format("the program is {} slots long, and the limit is {}", program.slots.size(), max_program_size)};
    Code code = well_formed(program, decode(program.slots));
    FlowGraph graph = well_formed(program, flow_graph(code));
    return {std::move(code), std::move(graph)};
}

// Joining paths is fast but forgets how their values go together. Where a proof fails after a join, this tries again
// with the paths kept apart, over a stretch before the failure that grows each time.
Facts prove(const Subject& subject, Search& search) {
    std::map<Pc, size_t> retries;
    for (std::optional<Refusal> last;;) {
        try {
            return analyse(subject, search);
        } catch (const Unproven& unproven) {
            const size_t retry = retries[unproven.pc]++;
            if (!unproven.joined || retry == std::size(windows)) throw Refusal(unproven.refusal);
            last = unproven.refusal;
            for (const BlockId block : search.running)
                for (BlockId id = block - std::min(block, windows[retry]); id <= block; ++id)
                    search.keep_apart[id] = true;
        } catch (const Refusal& limit) {
            // Once every function has returned, what failed before is proven, and the stack or the cost is at fault.
            throw Refusal(search.running.empty() ? limit : last.value_or(limit));
        }
        search.spent += subject.code.size() / 8;  // For setting up again.
    }
}

struct Judge {
    static Judgement judge(Program program, const Certificate* certificate, const Constraints& constraints) try {
        auto [code, graph] = analysable(program);
        const Subject subject{program, code, graph, constraints};
        Search search{std::vector<bool>(certificate ? 0 : graph.blocks.size())};
        Facts facts = certificate ? follow(subject, *certificate, search) : prove(subject, search);
        facts.map_bytes = map_bytes(program, code, facts);
        return Verified(std::move(program), std::move(code), std::move(graph), std::move(facts));
    } catch (const Refusal& refusal) {
        return refusal;
    }
};

Judgement verify(Program program, const Constraints& constraints) {
    return Judge::judge(std::move(program), nullptr, constraints);
}

Judgement check(Program program, const Certificate& certificate, const Constraints& constraints) {
    return Judge::judge(std::move(program), &certificate, constraints);
}

Verified verified_from(Judgement judgement) {
    if (auto* refusal = std::get_if<Refusal>(&judgement)) throw Refusal(std::move(*refusal));
    return std::get<Verified>(std::move(judgement));
}

}  // namespace weir
