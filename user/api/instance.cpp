#include <fmt/core.h>

#include <algorithm>

#include "user/api/handles.hpp"
#include "user/run/supplied.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/shortcut/shortcut.hpp"

namespace weir::api {
namespace {

Audience audience_of(const weir_instance_options& options, const Secrecy& secrecy) {
    const std::vector<std::string> approved = strings_in(options.approve);
    Audience audience{.approved = {approved.begin(), approved.end()}};
    if (options.recipient) audience.recipient = options.recipient;
    secrecy.check(audience);
    return audience;
}

/// It borrows its first two arguments.
RunOptions run_options(const Clearance& clearance, const Audience& audience, const weir_instance_options& options) {
    RunOptions run{options.seed, supplied_results(strings_in(options.helper))};
    if (clearance.oversight.handles_secrets) require_answers(clearance.programs, run, "the option `helper`");
    if (options.on_print)
        run.on_print = [on_print = options.on_print, user = options.user](std::string_view text) {
            if (text.ends_with('\n')) text.remove_suffix(1);
            on_print(user, printable(text).c_str());
        };
    if (options.on_event)
        run.on_event = [&, on_event = options.on_event, user = options.user](const MapSpec& map, Bytes event) {
            if (!clearance.oversight.secrecy.withholds(map.name, audience))
                on_event(user, map.name.c_str(), event.data(), event.size());
        };
    return run;
}

[[noreturn]] void refuse_size(uint32_t captured) {
    misuse("packet", fmt::format("it has {} captured bytes, and the limit is {}", captured, max_packet_size));
}

void check_captured(uint32_t captured) {
    if (captured > max_packet_size) refuse_size(captured);
}

}  // namespace
}  // namespace weir::api

weir_instance::weir_instance(const weir_program& program, const weir_instance_options& options)
    : loaded(program.loaded),
      audience(weir::api::audience_of(options, loaded->clearance.oversight.secrecy)),
      store(std::make_shared<weir::MapStore>(loaded->clearance.maps())),
      machine(loaded->clearance.programs, store, weir::api::engine_for(options.flags),
              weir::api::run_options(loaded->clearance, audience, options)) {
    for (size_t index = 0; index < machine.programs().size(); ++index) machine.compile(index);
    const weir::Oversight& oversight = loaded->clearance.oversight;
    for (weir::MapIndex index = 0; index < store->specs().size(); ++index) {
        weir::Map* const map = store->at(index);
        if (!map || oversight.is_weirs(index) || carries_events(map->spec()) || has_members(map->spec())) continue;
        maps.push_back(
            {*this, *map, std::string(map->kind().name), oversight.secrecy.withholds(map->spec().name, audience)});
    }
}

void weir_instance::allow_reading() const {
    if (activity == weir::api::Activity::running)
        weir::api::misuse("instance", "it is running", "keep what the callback needs, and act once the run returns");
}

void weir_instance::allow_changing() const {
    allow_reading();
    if (activity == weir::api::Activity::visiting)
        weir::api::misuse("instance", "one of its maps is being visited", "act once weir_map_for_each returns");
}

weir_status weir_instance_create(weir_instance** instance, const weir_program* program,
                                 const weir_instance_options* options) {
    using namespace weir::api;
    return made(instance, [&] {
        const weir_instance_options chosen = options ? *options : weir_instance_options{};
        check_flags(chosen.flags, WEIR_INTERPRET);
        return new weir_instance(*not_null(program, "program"), chosen);
    });
}

void weir_instance_free(weir_instance* instance) { delete instance; }

weir_status weir_instance_run(weir_instance* instance, const void* data, uint32_t captured, uint32_t length,
                              uint64_t time_ns, weir_result* result) {
    using namespace weir::api;
    return guarded([&] {
        not_null(instance, "instance")->allow_changing();
        not_null(result, "result");
        if (captured > 0) not_null(data, "data");
        check_captured(captured);
        for (const uintptr_t gap : weir::jit::gaps_to_prefetch)  // NOLINTNEXTLINE(performance-no-int-to-ptr)
            __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + captured + gap));
        const Busy busy(*instance, Activity::running);
        const auto left = instance->machine.run(0, {static_cast<const uint8_t*>(data), captured, length}, time_ns);
        *result = {left.verdict, left.frame.data(), static_cast<uint32_t>(left.frame.size()), left.length};
    });
}

weir_status weir_instance_run_batch(weir_instance* instance, const weir_batch* batch, uint32_t* verdicts) {
    using namespace weir::api;
    return guarded([&] {
        not_null(instance, "instance")->allow_changing();
        const weir::Batch packets = checked_batch(batch, verdicts);
        if (const std::span sizes(packets.captured, packets.count); all_bits(sizes) >= weir::max_packet_size)
            std::ranges::for_each(sizes, check_captured);
        const Busy busy(*instance, Activity::running);
        instance->machine.run(0, packets, batch->time_ns, verdicts);
    });
}

weir_status weir_instance_usage(weir_instance* instance, weir_usage* usage) {
    using namespace weir::api;
    return guarded([&] {
        not_null(instance, "instance")->allow_reading();
        *not_null(usage, "usage") = {};
        const weir::Oversight& oversight = instance->loaded->clearance.oversight;
        if (!oversight.ledger) return;
        weir::Map& ledger = *instance->store->at(*oversight.ledger);
        const auto [bill, stops] = oversight.accounts_in({ledger.values(), ledger.spec().value_size});
        if (bill) *usage = {bill->spent, bill->skipped};
        for (const weir::Accounts::Stops& line : stops) usage->stopped += line.packets;
    });
}
