#include "vm/runtime/environment.hpp"

#include <fmt/core.h>

#include "vm/base/error.hpp"
#include "vm/runtime/helpers/implementation.hpp"
#include "vm/runtime/maps/ring.hpp"

namespace weir {
namespace {

/// Gives what the user supplied for a helper that needs a network stack.
uint64_t answer(const Helper& helper, std::span<const uint64_t> arguments, const RunOptions& options) {
    const auto found = options.supplied.find(helper.name);
    if (found == options.supplied.end())
        throw Error(fmt::format("bpf_{}", helper.name), "only a real network stack can answer this helper",
                    "supply its result, or run the program in the kernel");
    const auto& [result, output] = found->second;

    for (size_t i = 0; i + 1 < arguments.size(); ++i) {
        if (helper.arguments[i] != Helper::Argument::out && helper.arguments[i] != Helper::Argument::in_out) continue;
        const std::span buffer(helpers::pointer_from<uint8_t*>(arguments[i]), static_cast<uint32_t>(arguments[i + 1]));
        if (helper.arguments[i] == Helper::Argument::out) std::ranges::fill(buffer, 0);
        std::copy_n(output.begin(), std::min(output.size(), buffer.size()), buffer.begin());
    }
    const bool finds_socket = helper.result == Helper::Result::held_socket && result != 0;
    return finds_socket ? reinterpret_cast<uintptr_t>(Context::blank_socket.data()) : result;
}

uint64_t identity(uint64_t value) { return value; }

uint64_t call_supplied(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, const Binding* binding) {
    return helpers::guarded(
        binding, [&] { return answer(*binding->helper, std::array{a, b, c, d, e}, binding->environment->options); });
}

}  // namespace

HelperFunction function_of(const Helper& helper) {
    if (helper.hooks == at_memory) return helpers::adapted<identity>;
    static const std::vector<HelperFunction> by_number = [] {
        std::vector<HelperFunction> functions(std::ranges::max(all_helpers(), {}, &Helper::number).number + 1,
                                              call_supplied);
        for (const helpers::Table table :
             {helpers::for_maps(), helpers::for_machine(), helpers::for_packets(), helpers::for_checksums()})
            for (const auto& [number, function] : table) functions.at(number) = function;
        return functions;
    }();
    return by_number[helper.number];
}

Environment::Environment(MapStore& store, RunOptions run_options)
    : maps(store), options(std::move(run_options)), random_state(options.seed) {
    for (const Helper& helper : all_helpers()) bindings.push_back({this, &helper});
}

void Environment::recover() {
    next_program.reset();
    tail_calls_made = 0;
    addresses = nullptr;
    escape = nullptr;
    for (MapIndex index = 0; index < maps.specs().size(); ++index)
        if (auto* ring = dynamic_cast<Ring*>(maps.at(index))) ring->clear();
}

}  // namespace weir
