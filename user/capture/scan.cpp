#include "user/capture/scan.hpp"

#include <sched.h>

#include "user/capture/turns.hpp"

namespace weir {
namespace {

/// Read beyond a chunk's own bytes, so that the record which straddles its end seldom needs a second read.
constexpr size_t overlap = 2048;
static_assert(Chunk::usual_size + overlap <= PacketTable::max_bytes);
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
    FileScan(const Input& input, uint64_t first_record, Delivery& delivery, const Stop& stop)
        : input_(input), delivery_(delivery), stop_(stop), next_record_(first_record) {}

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
            chunk.number_after(packets_);
        }
        std::exception_ptr failure;
        attempt(failure, [&] { chunk.select(delivery_); });

        const Turns::Turn turn(deliveries_, number);
        if (delivery_ended_) return;
        attempt(failure, [&] { chunk.deliver(delivery_); });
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
            chunk.walk(next_record_);
            next_record_ = chunk.next_record();
            if (next_record_ < limit && !read_more(chunk, chunk.missing())) {
                input_.check_not_shrunk(chunk.end());
                chunk.check_not_truncated();
                return false;
            }
        }
        return true;
    }

    const Input& input_;
    Delivery& delivery_;
    const Stop& stop_;
    std::atomic<uint64_t> next_chunk_ = 0;

    Turns walks_;  ///< Guards the reader, and the three below.
    uint64_t next_record_;
    uint64_t packets_ = 0;
    bool walk_ended_ = false;

    Turns deliveries_;  ///< Guards `delivery_`, and changes to the two below.
    std::exception_ptr failure_;
    std::atomic<bool> delivery_ended_ = false;
};

}  // namespace

void scan_file(const Input& input, CaptureReader& reader, Delivery& delivery, const Stop& stop) {
    FileScan scan(input, reader.layout().first_offset, delivery, stop);
    Chunk own_chunk(reader, input.name());
    std::vector<std::jthread> helpers;
    try {
        for (uint64_t workers = workers_for(input.size()); workers > 1; --workers)
            helpers.emplace_back([&scan, chunk = Chunk(reader, input.name())]() mutable { scan.work(chunk); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): at a limit on threads, fewer do the work.
    }
    scan.work(own_chunk);
    helpers.clear();
    scan.throw_any_failure();
}

void scan_stream(Stream& stream, CaptureReader& reader, Delivery& delivery) {
    ChunkedStream chunks(stream, reader);
    while (Chunk* const chunk = delivery.is_full() ? nullptr : chunks.next()) {
        chunk->select(delivery);
        chunk->deliver(delivery);
    }
}

ChunkedStream::ChunkedStream(Stream& stream, CaptureReader& reader) : stream_(stream), chunk_(reader, stream.name()) {
    chunk_.restart_at(reader.layout().first_offset);
}

Chunk* ChunkedStream::next() {
    if (damage_) std::rethrow_exception(damage_);
    chunk_.keep_remainder();
    const size_t added = stream_.read(chunk_.space(Chunk::usual_size));
    if (added == 0) {
        chunk_.check_not_truncated();
        return nullptr;
    }
    chunk_.add(added);
    attempt(damage_, [&] { chunk_.walk(chunk_.next_record()); });
    chunk_.number_after(packets_);
    return &chunk_;
}

}  // namespace weir
