// Staying with an attachment until it ends, and reporting on it as on a run.
#pragma once

#include "user/attach/attachment.hpp"
#include "user/attach/live_events.hpp"
#include "user/run/report.hpp"

namespace weir {

class Session {
public:
    static constexpr size_t max_kept_events = 1'000'000;
    using Print = std::function<void(std::string_view text)>;

    /// Events go to `print` as lines of text, or if that is not set, into the report. It borrows the attachment.
    Session(Attachment& attachment, std::span<const std::string> event_types, Audience audience, Print print);

    /// Returns why the attachment ended, or `running` if a stop was requested. It has ended either way.
    Attachment::State wait(const Stop& stop);
    /// It borrows from the attachment.
    Report finish();
    /// Those that the kernel or the report had no room for.
    uint64_t lost_events() const { return events_.lost() + unkept_events_; }

private:
    void take_events(const Stop& stop, std::chrono::milliseconds limit);
    void on_event(Event event);

    Attachment& attachment_;
    Audience audience_;
    Print print_;
    Report report_;
    LiveEvents events_;
    std::string text_;
    uint64_t unkept_events_ = 0;
};

}  // namespace weir
