#include "vm/jit/instance.hpp"

#include <fmt/core.h>

#include <utility>

#include "vm/base/error.hpp"
#include "vm/jit/scalar.hpp"
#include "vm/runtime/environment.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir {
namespace {

/// Far enough ahead, in packets, to hide a fetch from memory.
constexpr size_t prefetch_distance = 16;
constexpr size_t cache_line = 64;

/// Asks for a later packet: its headers, or all of it.
[[gnu::always_inline]] inline void prefetch(const Batch& batch, size_t running, bool whole) {
    const size_t later = running + prefetch_distance;
    if (later >= batch.count) return;
    const uint8_t* const data = batch.data[later];
    __builtin_prefetch(data + ether::type_offset);
    __builtin_prefetch(data + cache_line);
    if (!whole) return;
    for (size_t at = 2 * cache_line; at < batch.captured[later]; at += cache_line) __builtin_prefetch(data + at);
}

/// Whether the frame must be copied before the program starts. A helper that voids the program's pointers can copy it
/// when it is called, so one that changes few packets pays for few copies.
bool writes_in_place(const Verified& program) {
    if (!program.facts().changes_packet) return false;
    for (Pc pc = 0; const Instruction& in : program.code()) {
        const Fact& fact = program.facts().at[pc++];
        if (!fact.reached) continue;
        const Type type = fact.place.type;
        if (std::holds_alternative<Store>(in) && type != Type::stack && type != Type::context &&
            type != Type::map_value && type != Type::record)
            return true;
        if (std::holds_alternative<CallHelper>(in) &&
            (find_helper(*program.program().hook, *fact.place.offset)->traits & Helper::changes_packet))
            return true;
    }
    return false;
}

}  // namespace

class Instance::Parts {
public:
    Parts(std::vector<Verified> verified, std::shared_ptr<MapStore> maps, EngineKind kind, RunOptions options)
        : programs(std::move(verified)),
          maps_(std::move(maps)),
          interprets_(kind == EngineKind::interpreter || options.on_step),
          environment_(*maps_, std::move(options)),
          prepared_(programs.size()) {
        require_support(kind);
        for (const Verified& each : programs) {
            const Program& program = each.program();
            if (program.hook->argument != Hook::Argument::context)
                throw Error(program.name, fmt::format("the {} hook takes no frames", program.hook->name));
            if (program.maps.get() != &maps_->specs() && !program.maps->empty())
                throw Error(program.name, "it was verified for other maps than these");
        }
    }

    struct Prepared {
        /// Generated code takes only the context.
        uint64_t (*entry)(Context*, Parts*, size_t program) = nullptr;
        const Hook* hook = nullptr;
        bool copies = false;
        std::optional<jit::Executable> code;
    };

    const Prepared& prepared(size_t program) {
        const Prepared& ready = prepared_.at(program);
        if (!ready.entry) [[unlikely]]
            prepare(program);
        return ready;
    }

    /// Runs `body`, so that an exception in a helper comes out here whichever engine called it.
    template <class Body>
    void guard(const Body& body) try {
        std::jmp_buf escape;
        if (!interprets_) {
            if (setjmp(escape) != 0) std::rethrow_exception(environment_.failure);
            environment_.escape = &escape;
        }
        body();
        environment_.escape = nullptr;
    } catch (...) {
        environment_.recover();
        throw;
    }

    // These two are out of line, because a function that calls `setjmp` is barely optimised.

    [[gnu::noinline]] void run(size_t program, const Packet& packet, uint64_t time_ns, Result& result) {
        const Prepared& ready = start(program);
        result.verdict = verdict_on(packet, time_ns, ready, program);
        describe(packet, result);
    }

    [[gnu::noinline]] void run(size_t program, Batch batch, const uint64_t* times_ns, uint32_t* verdicts,
                               const ResultSink& sink) {
        const Prepared& ready = start(program);
        const bool has_sink = sink != nullptr;
        for (size_t i = 0; i < batch.count; ++i) {
            prefetch(batch, i, ready.copies);
            verdicts[i] = verdict_on(batch[i], times_ns ? times_ns[i] : 0, ready, program);
            if (!has_sink) continue;
            Result result{verdicts[i]};
            describe(batch[i], result);
            sink(i, result);
        }
    }

    const std::vector<Verified> programs;

private:
    static uint64_t interpreted(Context*, Parts* parts, size_t index) {
        const Verified& program = parts->programs[index];
        return trusted_result(interpret(program.code(), parts->environment_, program.facts().max_instructions, index),
                              program.program().name);
    }

    static bool reaches_hook(const Packet& packet) { return packet.captured >= ether::header_size; }

    const Prepared& start(size_t program) {
        const Prepared& ready = prepared(program);
        environment_.frame.attach(*ready.hook);
        return ready;
    }

    [[gnu::always_inline]] uint32_t verdict_on(const Packet& packet, uint64_t time_ns, const Prepared& ready,
                                               size_t program) {
        if (!reaches_hook(packet)) [[unlikely]]
            return ready.hook->neutral_verdict;
        environment_.time_ns = time_ns;
        environment_.frame.present(packet.data, packet.captured, packet.length);
        const uint32_t verdict = enter(ready, program);
        return environment_.next_program ? follow_tail_calls() : verdict;
    }

    /// Fills in what the latest run left of `packet`.
    [[gnu::always_inline]] void describe(const Packet& packet, Result& result) {
        const auto take = [&](const Packet& left) {
            result.frame = {left.data, left.captured};
            result.length = left.length;
        };
        reaches_hook(packet) && environment_.frame.is_own() ? take(environment_.frame.finish()) : take(packet);
    }

    [[gnu::noinline]] void prepare(size_t program) {
        Prepared& ready = prepared_[program];
        ready.hook = programs[program].program().hook;
        ready.copies = writes_in_place(programs[program]);
        ready.entry = interprets_ ? interpreted
                                  : ready.code.emplace(jit::compile_scalar(programs[program], &environment_))
                                        .entry<decltype(ready.entry)>();
    }

    uint32_t enter(const Prepared& ready, size_t program) {
        if (ready.copies) environment_.frame.own();
        return static_cast<uint32_t>(ready.entry(&environment_.frame.context, this, program));
    }

    uint32_t follow_tail_calls() {
        uint32_t verdict = 0;
        while (const auto name = std::exchange(environment_.next_program, std::nullopt)) {
            const size_t program = program_named(*name);
            verdict = enter(prepared(program), program);
        }
        environment_.tail_calls_made = 0;
        return verdict;
    }

    size_t program_named(uint32_t index) {
        const std::vector<std::string>& names = maps_->program_names();
        while (by_name_.size() <= index) {
            const auto is_named = [&](const Verified& each) {
                return each.program().name == names.at(by_name_.size());
            };
            by_name_.push_back(std::ranges::find_if(programs, is_named) - programs.begin());
        }
        const size_t program = by_name_[index];
        const Hook& hook = environment_.frame.hook();
        if (program == programs.size() || programs[program].program().hook != &hook)
            throw Error(fmt::format("a tail call to {}", names[index]),
                        fmt::format("no program of that name was verified for the {} hook", hook.name),
                        "take it out of the program array");
        return program;
    }

    std::shared_ptr<MapStore> maps_;
    bool interprets_;
    Environment environment_;
    std::vector<Prepared> prepared_;
    std::vector<size_t> by_name_;  ///< For each of the store's `program_names`, its place in `programs`, or the end.
};

Instance::Instance(std::vector<Verified> programs, std::shared_ptr<MapStore> maps, EngineKind kind, RunOptions options)
    : parts_(std::make_unique<Parts>(std::move(programs), std::move(maps), kind, std::move(options))) {}

Instance::~Instance() = default;

const std::vector<Verified>& Instance::programs() const { return parts_->programs; }

void Instance::compile(size_t program) { parts_->prepared(program); }

Instance::Result Instance::run(size_t program, const Packet& frame, uint64_t time_ns) {
    Result result;
    parts_->guard([&] { parts_->run(program, frame, time_ns, result); });
    return result;
}

void Instance::run(size_t program, const Batch& batch, const uint64_t* times_ns, uint32_t* verdicts,
                   const ResultSink& on_result) {
    parts_->guard([&] { parts_->run(program, batch, times_ns, verdicts, on_result); });
}

}  // namespace weir
