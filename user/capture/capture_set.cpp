#include "user/capture/capture_set.hpp"

#include <limits>
#include <optional>
#include <queue>
#include <set>

#include "vm/base/error.hpp"

namespace weir {
namespace {

/// Beyond these, a file is closed until its first packet is due. The thousands of files of one long capture then need
/// neither a descriptor nor a buffer each.
constexpr size_t files_kept_open = 16;

uint64_t nanoseconds_of(const Record& record) {
    const Precision precision = record.origin->link.precision;
    const uint64_t fractions = record.seconds * fractions_a_second(precision) + record.fraction;
    return precision == Precision::nano ? fractions : 1000 * fractions;
}

struct OpenCapture {
    OpenCapture(const std::string& path, const Stop& stop, const std::shared_ptr<Origins>& origins)
        : input(path), file(input, stop, origins) {}

    Input input;
    CaptureFile file;
    std::optional<ChunkedStream> chunks;

    // What is left of the current chunk.
    std::span<const Record> records;
    std::span<const uint32_t> verdicts;
    std::span<const BlockNote> notes;
    size_t position = 0;
};

/// It uses the file up. Damage is left for the merge to find, which reports it in its turn.
uint64_t time_of_first_packet(CaptureFile& file) try {
    ChunkedStream chunks = file.chunks({});
    while (Chunk* chunk = chunks.next())
        if (const auto records = chunk->all_records(); !records.empty()) return nanoseconds_of(records.front());
    return 0;
} catch (const Error&) {
    return 0;
}

}  // namespace

struct CaptureSet::Member {
    std::string path;
    std::unique_ptr<OpenCapture> open;
    uint64_t due = 0;  ///< No later than its first packet.
};

class CaptureSet::Merge {
public:
    Merge(CaptureSet& set, Delivery& delivery, const Warn& warn) : set_(set), delivery_(delivery), warn_(warn) {}

    void run() {
        for (size_t index = 0; index < set_.members_.size(); ++index) queue_.emplace(set_.members_[index].due, index);
        try {
            while (!queue_.empty() && !delivery_.is_full()) {
                const size_t index = queue_.top().second;
                queue_.pop();
                take_from(index, queue_.empty() ? never : queue_.top());
            }
        } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): it comes from a read, when nothing is held back.
        }
        if (failure_) throw Error(*failure_);
    }

private:
    using Place = std::pair<uint64_t, size_t>;  ///< A time, and a member's index.
    static constexpr Place never{std::numeric_limits<uint64_t>::max(), 0};

    /// Takes a member's packets until another's is due.
    void take_from(size_t index, Place next_due) {
        Member& member = set_.members_[index];
        while (has_packet(member)) {
            OpenCapture& open = *member.open;
            const Place place{nanoseconds_of(open.records[open.position]), index};
            if (next_due < place) return queue_.push(place);
            pass_on_notes(open);
            ++packets_;
            if (open.verdicts[open.position] != 0) hold(open.records[open.position]);
            ++open.position;
        }
        member.open.reset();
    }

    void hold(const Record& record) {
        Record& held = held_.emplace_back(record);
        held.number = packets_;
        held.fraction = in_precision(record.fraction, record.origin->link.precision, set_.contents_.precision);
    }

    void deliver_held() {
        delivery_.take(held_);
        held_.clear();
    }

    void pass_on_notes(OpenCapture& open) {
        for (; !open.notes.empty() && open.notes.front().position <= open.position;
             open.notes = open.notes.subspan(1)) {
            deliver_held();
            delivery_.keep(open.notes.front());
        }
    }

    bool has_packet(Member& member) {
        while (!member.open || member.open->position == member.open->records.size()) {
            if (member.open) pass_on_notes(*member.open);
            deliver_held();  // Some of them lie in the chunk that is about to go.
            Chunk* const chunk = delivery_.is_full() ? nullptr : next_chunk(member);
            if (!chunk) return false;
            member.open->records = chunk->all_records();
            member.open->verdicts = chunk->judge();
            member.open->notes = chunk->notes();
            member.open->position = 0;
        }
        return true;
    }

    Chunk* next_chunk(Member& member) try {
        if (!member.open) member.open = std::make_unique<OpenCapture>(member.path, set_.stop_, set_.contents_.owner);
        if (!member.open->chunks) member.open->chunks.emplace(member.open->file.chunks([this] { flush(); }));
        return member.open->chunks->next();
    } catch (const Error& error) {
        if (is_flushing_) throw;  // It is the output's.
        if (failure_) warn_(failure_->what());
        failure_ = error;
        return nullptr;
    }

    void flush() {
        is_flushing_ = true;
        delivery_.flush();
        is_flushing_ = false;
    }

    CaptureSet& set_;
    Delivery& delivery_;
    const Warn& warn_;
    std::priority_queue<Place, std::vector<Place>, std::greater<>> queue_;
    std::vector<Record> held_;
    uint64_t packets_ = 0;
    std::optional<Error> failure_;
    bool is_flushing_ = false;
};

CaptureSet::CaptureSet(std::span<const std::string> paths, const Stop& stop, const Announce& announce)
    : stop_(stop), contents_{std::make_shared<Origins>()} {
    std::set<const PacketOrigin*> known;
    for (const std::string& path : paths) {
        Member& member =
            members_.emplace_back(Member{path, std::make_unique<OpenCapture>(path, stop, contents_.owner)});
        const CaptureContents& own = member.open->file.contents();
        announce(path, own);
        files_.add(member.open->input);
        contents_.precision = std::max(contents_.precision, own.precision);
        for (const PacketOrigin* origin : own.origins)
            if (known.insert(origin).second) contents_.origins.push_back(origin);

        if (members_.size() <= files_kept_open || path == "-" || !member.open->input.is_file()) continue;
        member.due = time_of_first_packet(member.open->file);
        member.open.reset();
    }
}

CaptureSet::~CaptureSet() = default;

void CaptureSet::scan(Delivery& delivery, const Warn& warn) {
    if (members_.size() == 1) return members_.front().open->file.scan(delivery);
    Merge(*this, delivery, warn).run();
}

}  // namespace weir
