#include "user/run/machine.hpp"

#include "user/hook/test_run.hpp"

namespace weir {
namespace {

class UserlandMachine final : public Machine {
public:
    UserlandMachine(std::vector<Verified> programs, std::shared_ptr<MapStore> maps, EngineKind kind, RunOptions options)
        : maps_(std::move(maps)), instance_(std::move(programs), maps_, kind, std::move(options)) {}

    void run(const Batch& frames, const uint64_t* times_ns, Tally& tally,
             const Instance::ResultSink& on_result) override {
        verdicts_.resize(frames.count);
        if (!on_result) {
            instance_.run(0, frames, times_ns, verdicts_.data());
            return tally.add(verdicts_);
        }
        instance_.run(0, frames, times_ns, verdicts_.data(), [&](size_t i, const Instance::Result& result) {
            on_result(i, result);
            tally.add({&result.verdict, 1});
        });
    }
    void read_map(MapIndex index, const Map::Visitor& visit) override { maps_->at(index)->for_each(visit); }

private:
    std::shared_ptr<MapStore> maps_;
    Instance instance_;
    std::vector<uint32_t> verdicts_;
};

class KernelMachine final : public Machine {
public:
    KernelMachine(std::span<const Verified> programs, const MapStore& maps, const std::string& licence, bool hardened,
                  const RunOptions& options)
        : kernel_(programs, maps, licence, options.on_event, hardened) {}

    void run(const Batch& frames, const uint64_t*, Tally& tally, const Instance::ResultSink& on_result) override {
        for (size_t i = 0; i < frames.count; ++i) {
            const auto result = kernel_.run(frames[i]);
            if (result && on_result) on_result(i, *result);
            result ? tally.add({&result->verdict, 1}) : tally.refuse();
        }
    }
    void read_map(MapIndex index, const Map::Visitor& visit) override { kernel_.maps().for_each(index, visit); }

private:
    TestRun kernel_;
};

}  // namespace

std::unique_ptr<Machine> userland_machine(std::vector<Verified> programs, std::shared_ptr<MapStore> maps,
                                          EngineKind kind, RunOptions options) {
    return std::make_unique<UserlandMachine>(std::move(programs), std::move(maps), kind, std::move(options));
}

std::unique_ptr<Machine> kernel_machine(std::span<const Verified> programs, const MapStore& maps,
                                        const std::string& licence, bool hardened, const RunOptions& options) {
    return std::make_unique<KernelMachine>(programs, maps, licence, hardened, options);
}

}  // namespace weir
