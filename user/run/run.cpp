#include "user/run/run.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include "user/hook/helper_calls.hpp"
#include "user/run/assertions.hpp"
#include "user/run/supplied.hpp"

namespace weir {
namespace {

bool speaks_or_stops(const Helper& helper) {
    return helper.number == BPF_FUNC_trace_printk || (helper.map_use & (takes_events | takes_records)) ||
           (helper.traits & Helper::needs_stack);
}

}  // namespace

Run::Run(const ProgramFile& file, Clearance clearance, std::shared_ptr<MapStore> maps, Frames frames, RunPlan plan)
    : plan_(std::move(plan)),
      programs_(std::move(clearance.programs)),
      oversight_(std::move(clearance.oversight)),
      maps_(std::move(maps)),
      frames_(std::move(frames)),
      event_types_(*file.object.maps, file.object.types.get(), plan_.event_types),
      report_{clearance.name, programs_.front().program().hook, file.object.types.get()},
      trace_(file, programs_),
      numbers_packets_(plan_.traced_packet != 0 || calls_helper(programs_, speaks_or_stops)) {
    oversight_.secrecy.check(plan_.audience);
    const auto objection = oversight_.why_paths_are_withheld(plan_.audience);
    if (objection && (plan_.measures_coverage || plan_.traced_packet != 0))
        throw Error(plan_.measures_coverage ? "--coverage" : "--trace", *objection);
    if (oversight_.handles_secrets && plan_.engine) require_answers(programs_, options(), "--helper");
    if (plan_.measures_coverage) coverage_.emplace(file, programs_);
    machine_ = plan_.engine
                   ? userland_machine(programs_, maps_, *plan_.engine, options())
                   : kernel_machine(programs_, *maps_, file.object.licence, oversight_.is_hardened(), options());
}

RunOptions Run::options() {
    RunOptions options{plan_.seed, supplied_results(plan_.helper_results), std::bind_front(&Run::on_print, this),
                       std::bind_front(&Run::on_event, this)};
    if (coverage_ || plan_.traced_packet != 0) options.on_step = std::bind_front(&Run::on_step, this);
    return options;
}

void Run::take(std::span<const Record> records) {
    const Batch batch = frames_.convert(records);
    Instance::ResultSink sink;
    if (numbers_packets_ || output_ || plan_.on_result)
        sink = [&](size_t i, const Instance::Result& result) { on_result(records[i], result); };
    try {
        machine_->run(batch, frames_.times_ns(), report_.tally, sink);
    } catch (const Error& error) {
        // The runtime names the helper that it cannot answer, but knows nothing of packet numbers or of options.
        if (!std::string_view(error.what()).starts_with("bpf_")) throw;
        throw Error(fmt::format("packet {}", current_packet()), error.what(), "see --helper");
    }
    pass_on_text();
    if (!plan_.on_progress) return;
    for (const Record& record : records) bytes_ += sizeof(RecordHeader) + record.bytes.size();
    plan_.on_progress(report_.tally.packets(), bytes_);
}

void Run::on_result(const Record& record, const Instance::Result& result) {
    if (current_packet() == plan_.traced_packet) {
        pass_on_text();
        plan_.on_trace(fmt::format("packet {}, {} bytes:\n{}  verdict: {}\n\n", current_packet(), record.bytes.size(),
                                   trace_.finish(), report_.hook->verdict_name(result.verdict)));
    }
    if (output_) output_->take(record, result);
    if (plan_.on_result) plan_.on_result(result);
}

void Run::on_print(std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (plan_.on_output) text_ += fmt::format("packet {}: printk: {}\n", current_packet(), printable(text));
    if (plan_.keeps_output) report_.printed.push_back({current_packet(), std::string(text)});
}

void Run::on_event(const MapSpec& map, Bytes bytes) {
    if (withholds(map)) return;
    Event event = event_types_.decode(current_packet(), map, bytes);
    if (plan_.on_output) text_ += fmt::format("packet {}: {}\n", event.packet, event.to_text(report_.types));
    if (plan_.keeps_output) report_.events.push_back(std::move(event));
}

void Run::on_step(size_t program, Pc pc, const Registers& registers) {
    if (coverage_) coverage_->step(program, pc);
    if (current_packet() == plan_.traced_packet) trace_.step(program, pc, registers);
}

void Run::pass_on_text() {
    if (!text_.empty()) plan_.on_output(std::exchange(text_, {}));
}

void Run::flush() {
    if (output_) output_->file().flush();
}

void Run::close() {
    pass_on_text();
    if (output_) output_->file().close();
}

Report Run::finish() {
    for (MapIndex index = 0; const MapSpec& map : maps_->specs()) {
        const bool holds_entries = maps_->at(index) && !map.frozen && !carries_events(map);
        if (holds_entries && !oversight_.is_weirs(index) && !withholds(map)) report_.maps.push_back(contents_of(index));
        ++index;
    }
    if (oversight_.ledger)
        report_.accounts = oversight_.accounts_in(contents_of(*oversight_.ledger).entries.front().value);
    report_.code = hash_of_code(programs_);
    report_.withheld = withheld_from(plan_.audience, oversight_.secrecy);
    return std::move(report_);
}

MapContents Run::contents_of(MapIndex index) {
    Map& map = *maps_->at(index);
    MapContents contents{&maps_->specs()[index]};
    const auto add = [&](Bytes key, Bytes value) {
        contents.entries.push_back({{key.begin(), key.end()}, {value.begin(), value.end()}});
    };
    // What programs cannot change is still as it was given, and the kernel would not tell all of it.
    if (has_members(map.spec()))
        for (MapStore::Member& member : maps_->members(map))
            contents.entries.push_back({std::move(member.key), {}, std::move(member.name)});
    else if (map_kind(map.spec().type)->uses & (updates | queues))
        machine_->read_map(index, add);
    else
        map.for_each(add);
    return contents;
}

}  // namespace weir
