#include "tools/bench/race.hpp"

#include "vm/jit/instance.hpp"

namespace weir::bench {

Workload::Workload(const traffic::Options& options) {
    constexpr size_t record_header_size = 16;
    traffic::Generator generator(options);
    std::vector<size_t> offsets;
    while (offsets.size() < packet_count) {
        const Record record = generator.next();
        file_.resize(file_.size() + record_header_size);
        offsets.push_back(file_.size());
        file_.insert(file_.end(), record.bytes.begin(), record.bytes.end());
        captured_.push_back(record.bytes.size());
        length_.push_back(record.length);
        times_ns_.push_back((record.seconds * 1'000'000ULL + record.fraction) * 1000);
    }
    file_.resize(file_.size() + Batch::header_window);
    for (const size_t offset : offsets) data_.push_back(&file_[offset]);
    for (size_t i = 0; i < packet_count; ++i) packets_.push_back(batch()[i]);
}

size_t Contender::disagreements(const Contender& reference) const {
    size_t count = 0;
    for (size_t i = 0; run && i < verdicts.size(); ++i) count += verdicts[i] != reference.verdicts[i];
    return count;
}

Contender::Run jit_run(const Verified& program, const Workload& workload, std::shared_ptr<MapStore> maps) {
    if (!maps) maps = std::make_shared<MapStore>(program.program().maps);
    return [instance = std::make_shared<Instance>(std::vector{program}, maps), &workload](uint32_t* verdicts) {
        instance->run(0, workload.batch(), workload.times_ns(), verdicts);
    };
}

std::vector<Figure> race(std::vector<Contender>& contenders) {
    constexpr int passes = 3;  // The first of a round refills the caches that the contender before it emptied.
    for (int round = 0; round < Contender::most_rounds; ++round) {
        for (Contender& contender : contenders) {
            if (!contender.run || round >= contender.rounds) continue;
            const auto pass = [&] { contender.run(contender.verdicts.data()); };
            const double nanoseconds = best_microseconds(passes, pass) * 1000 / Workload::packet_count;
            contender.nanoseconds = std::min(nanoseconds, contender.nanoseconds.value_or(nanoseconds));
        }
    }
    std::vector<Figure> times(contenders.size());
    std::ranges::transform(contenders, times.begin(), &Contender::nanoseconds);
    return times;
}

}  // namespace weir::bench
