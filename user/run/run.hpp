// One run of a program over a capture: the packets go in as they would to any other sink, and a report comes out.
#pragma once

#include "user/policy/clearance.hpp"
#include "user/run/coverage.hpp"
#include "user/run/frames.hpp"
#include "user/run/machine.hpp"
#include "user/run/packet_output.hpp"
#include "user/run/report.hpp"
#include "user/run/trace.hpp"

namespace weir {

struct RunPlan {
    std::optional<EngineKind> engine;  ///< If none, the kernel.
    uint64_t seed = 0;
    std::vector<std::string> helper_results;  ///< See `supplied_results`.
    std::vector<std::string> event_types;     ///< See `EventTypes`.
    uint64_t traced_packet = 0;               ///< From 1, or 0 for none.
    bool measures_coverage = false;
    bool keeps_output = false;  ///< The report holds the events and printk's lines, which takes memory.
    Audience audience;

    /// If set, it gets those as lines of text, a batch at a time.
    std::function<void(std::string_view text)> on_output;
    std::function<void(std::string_view text)> on_trace;
    /// Called for each packet that runs.
    std::function<void(const Instance::Result& result)> on_result;
    /// Called after each batch with the totals so far. The bytes are those of a pcap file.
    std::function<void(uint64_t packets, uint64_t bytes)> on_progress;
};

class Run final : public Sink {
public:
    /// Runs the first of the programs, which are from `file` and were cleared for `maps`. It borrows the file.
    Run(const ProgramFile& file, Clearance clearance, std::shared_ptr<MapStore> maps, Frames frames, RunPlan plan);

    void write_to(VerdictSet wanted, Output file, Precision precision) {
        output_.emplace(std::move(wanted), std::move(file), precision);
    }

    void take(std::span<const Record> records) override;
    void flush() override;
    void close() override;

    /// Ends the run.
    Report finish();
    const std::optional<Coverage>& coverage() const { return coverage_; }

private:
    RunOptions options();
    void on_result(const Record& record, const Instance::Result& result);
    void on_print(std::string_view text);
    void on_event(const MapSpec& map, Bytes bytes);
    void on_step(size_t program, Pc pc, const Registers& registers);
    void pass_on_text();
    MapContents contents_of(MapIndex index);
    bool withholds(const MapSpec& map) const { return oversight_.secrecy.withholds(map.name, plan_.audience); }
    uint64_t current_packet() const { return report_.tally.packets() + 1; }

    RunPlan plan_;
    std::vector<Verified> programs_;
    Oversight oversight_;
    std::shared_ptr<MapStore> maps_;
    Frames frames_;
    EventTypes event_types_;
    Report report_;
    Trace trace_;
    std::optional<Coverage> coverage_;
    bool numbers_packets_;  ///< Something may have to say which packet it came from.
    std::unique_ptr<Machine> machine_;
    std::optional<PacketOutput> output_;
    std::string text_;  ///< For `on_output`.
    uint64_t bytes_ = 0;
};

}  // namespace weir
