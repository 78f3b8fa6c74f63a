#include "user/host/visit/worker.hpp"

#include <fcntl.h>

#include "user/agent/aides.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/images.hpp"
#include "user/host/visit/aide_run.hpp"
#include "user/host/visit/capture_stay.hpp"
#include "user/host/visit/judgement.hpp"
#include "user/host/visit/rewritten.hpp"
#include "user/policy/proof_book.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

constexpr size_t max_words = 1000;

/// It searches only where the book does not fit. It borrows the book.
Prover hinted_by(const ProofBook& book) {
    return [replay = book.replayer()](Program program, const Constraints& constraints) {
        Judgement judgement = replay(program, constraints);
        return std::holds_alternative<Verified>(judgement) ? std::move(judgement)
                                                           : verify(std::move(program), constraints);
    };
}

/// Holds the one agent that a worker ever sees.
class Servant {
public:
    Screen::Answer answer(const Screen& asked) const try {
        const agent::Bundle bundle = agent::read_bundle(asked.bundle, "the agent");
        if (auto flaw = agent::flaw_in(bundle)) return flaw;
        const agent::Cargo cargo = agent::read_code(bundle.cargo, bundle.charter.body);
        for (const auto& [index, image] : bundle.state.maps) agent::entries_for(cargo.maps().at(index), image);
        return std::nullopt;
    } catch (const Error& error) {
        return error.what();
    }

    Admit::Answer answer(const Admit& asked) {
        const agent::Cargo cargo = agent::read_code(asked.cargo, asked.charter);
        seed_ = asked.seed;
        ProofBook book = owners_book(cargo);
        if (asked.need == Admit::Need::aides) {
            for (auto& judged : agent::judge_aides(cargo, asked.charter.maps, asked.granted, hinted_by(book)))
                aides_.push_back(std::move(judged.aide));
            if (!asked.rewritten.empty())
                clearance_ = restore_rewritten(asked.rewritten, cargo, asked.granted, hinted_by(book));
            return {};
        }
        const bool is_live = asked.need == Admit::Need::proofs;
        const auto judge_by = [&](Prover prover) {
            return judge_cargo(cargo, asked.charter, asked.granted, is_live, asked.cpus, std::move(prover));
        };
        auto outcome = judge_by(book.replayer());
        // The owner's proofs may be for another policy or release, so only a search can refuse.
        if (std::holds_alternative<agent::Objection>(outcome))
            outcome = judge_by(is_live ? (book = {}).recorder() : verify);
        if (auto* objection = std::get_if<agent::Objection>(&outcome)) return {std::move(*objection)};

        auto& admitted = std::get<agent::Admitted>(outcome);
        Admit::Answer accepted{std::nullopt, outline_of(admitted),
                               is_live ? book.bytes() : save_rewritten(admitted.clearance)};
        clearance_ = std::move(admitted.clearance);
        aides_ = std::move(admitted.aides);
        return accepted;
    }

    RunAide::Answer answer(RunAide& asked) const {
        const auto& aide = aides_.at(asked.aide);
        return run_aide(aide, std::move(asked), seed_);
    }

    Done answer(const BeginStay& asked) {
        stay_.emplace(clearance_, asked, seed_);
        return {};
    }

    Sighting answer(const WatchCapture& asked) { return stay_->watch(asked.time); }

    State answer(const ReadMaps& asked) {
        State state;
        for (const MapIndex index : asked.maps) state[index] = agent::image_in(stay_->map(index));
        return state;
    }

    Done answer(const AddEntries& asked) {
        Map& map = stay_->map(asked.map);
        for (const auto& [key, value] : agent::entries_for(map.spec(), asked.entries)) map.set(key, value);
        return {};
    }

private:
    static ProofBook owners_book(const agent::Cargo& cargo) try {
        return ProofBook::read(cargo.proofs, "the proofs");
    } catch (const Error&) {
        return {};
    }

    uint64_t seed_ = 0;
    Clearance clearance_;
    std::vector<agent::Aide> aides_;
    std::optional<CaptureStay> stay_;
};

template <class Asked>
Blob reply_to(Asked& asked, Servant& servant) try {
    return agent::encode(Reply<Asked>(std::in_place_index<1>, servant.answer(asked)));
} catch (const std::exception& error) {
    return agent::encode(Reply<Asked>(std::in_place_index<0>, error.what()));
}

}  // namespace

void serve_host(const Channel& host) {
    for (Servant servant;;) {
        const Channel::Message message = host.receive(UINT64_MAX);
        for (const Descriptor& capture : message.descriptors) dup3(capture.get(), STDIN_FILENO, 0);
        auto request = agent::decode<Request>(message.bytes, "the host's request");
        host.send(std::visit([&](auto& asked) { return reply_to(asked, servant); }, request));
    }
}

Blob Worker::exchange(const Request& request, std::span<const int> descriptors) const {
    const Clock::time_point deadline = Clock::now() + patience_;
    process_.channel.send(agent::encode(request), descriptors, deadline);
    return process_.channel.receive(max_answer_, deadline).bytes;
}

void Worker::fail(std::string_view text) { throw Error("the worker", text.substr(0, max_words)); }

std::string tamed(std::string_view text) { return printable(text.substr(0, max_words)); }

}  // namespace weir::host::visiting
