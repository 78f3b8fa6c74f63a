#include "user/capture/scan.hpp"

#include <sched.h>

#include "user/capture/turns.hpp"

namespace weir {
namespace {

/// Read beyond a chunk's own bytes, so that the record which straddles its end seldom needs a second read.
constexpr size_t overlap = 2048;
/// A thread must have this much to read to repay starting it.
constexpr uint64_t bytes_for_a_worker = 4 << 20;
/// The walk and the delivery are serial, so more would only wait.
constexpr uint64_t max_workers = 4;

uint64_t workers_for(uint64_t file_size) {
    cpu_set_t allowed;
    const uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : max_workers;
    return std::clamp<uint64_t>(file_size / bytes_for_a_worker, 1, std::min(cores, max_workers));
}

/// Runs `step` unless an earlier one has failed, and keeps its exception for when the packets before it are out.
void attempt(std::exception_ptr& failure, const auto& step) {
    try {
        if (!failure) step();
    } catch (...) {
        failure = std::current_exception();
    }
}

/// Each worker takes the next chunk of the file through every stage, so that its bytes never leave that core's cache.
/// Reading and filtering overlap freely. The walk is in turns, because only the chunk before can tell where this one's
/// first record starts, and so is the delivery. A chunk takes both of its turns whatever happens, so none waits
/// forever.
class FileScan {
public:
    FileScan(const Input& input, const Selector* filter, Delivery& delivery, const Stop& stop)
        : input_(input), filter_(filter), delivery_(delivery), stop_(stop) {}

    void work(Chunk& chunk) noexcept {
        while (!delivery_ended_ && !stop_.requested()) process(chunk, next_chunk_++);
    }

    void throw_any_failure() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    void process(Chunk& chunk, uint64_t number) {
        const uint64_t start = number * Chunk::usual_size;
        std::exception_ptr read_failure;
        bool is_last = true;

        chunk.restart_at(start);
        attempt(read_failure, [&] { read_more(chunk, Chunk::usual_size + overlap); });
        {
            const Turns::Turn turn(walks_, number);
            if (!walk_ended_) attempt(read_failure, [&] { is_last = !walk(chunk, start + Chunk::usual_size); });
            walk_ended_ = is_last;
        }
        std::exception_ptr failure;
        attempt(failure, [&] { chunk.select(filter_, delivery_); });

        const Turns::Turn turn(deliveries_, number);
        if (delivery_ended_) return;
        attempt(failure, [&] { chunk.deliver(delivery_, packets_); });
        // Damage beyond the last packet that was asked for is no failure.
        failure_ = failure || delivery_.is_full() ? failure : read_failure;
        if (failure_ || is_last || delivery_.is_full()) delivery_ended_ = true;
    }

    bool read_more(Chunk& chunk, size_t size) const {
        const size_t added = input_.read_at(chunk.space(size), chunk.end());
        chunk.add(added);
        return added > 0;
    }

    /// Takes in every record that starts before `limit`. Returns false if the file ends first.
    bool walk(Chunk& chunk, uint64_t limit) {
        while (next_record_ < limit) {
            chunk.walk(next_record_, input_.name());
            next_record_ = chunk.next_record();
            if (next_record_ < limit && !read_more(chunk, chunk.missing())) {
                input_.check_not_shrunk(chunk.end());
                chunk.check_not_truncated(input_.name());
                return false;
            }
        }
        return true;
    }

    const Input& input_;
    const Selector* filter_;
    Delivery& delivery_;
    const Stop& stop_;
    std::atomic<uint64_t> next_chunk_ = 0;

    Turns walks_;  ///< Guards the two below.
    uint64_t next_record_ = sizeof(FileHeader);
    bool walk_ended_ = false;

    Turns deliveries_;  ///< Guards `delivery_`, and changes to the two below.
    uint64_t packets_ = 0;
    std::exception_ptr failure_;
    std::atomic<bool> delivery_ended_ = false;
};

}  // namespace

void scan_file(const Input& input, RecordFormat format, const Selector* filter, Delivery& delivery, const Stop& stop) {
    FileScan scan(input, filter, delivery, stop);
    Chunk own_chunk(format);
    std::vector<std::jthread> helpers;
    try {
        for (uint64_t workers = workers_for(input.size()); workers > 1; --workers)
            helpers.emplace_back([&scan, chunk = Chunk(format)]() mutable { scan.work(chunk); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): at a limit on threads, fewer do the work.
    }
    scan.work(own_chunk);
    helpers.clear();
    scan.throw_any_failure();
}

void scan_stream(Input& input, RecordFormat format, const Selector* filter, Delivery& delivery, const Stop& stop) {
    Chunk chunk(format);
    uint64_t packets = 0;
    for (chunk.restart_at(sizeof(FileHeader));; chunk.keep_remainder()) {
        if (input.is_idle()) delivery.flush();
        const size_t added = input.read(chunk.space(Chunk::usual_size), stop);
        if (stop.requested()) return;
        if (added == 0) return chunk.check_not_truncated(input.name());
        chunk.add(added);

        std::exception_ptr damage;
        attempt(damage, [&] { chunk.walk(chunk.next_record(), input.name()); });
        chunk.select(filter, delivery);
        chunk.deliver(delivery, packets);
        if (delivery.is_full()) return;
        if (damage) std::rethrow_exception(damage);
    }
}

}  // namespace weir
