#include "user/attach/session.hpp"

#include <algorithm>

#include "user/attach/live_maps.hpp"

namespace weir {

Session::Session(Attachment& attachment, std::span<const std::string> event_types, Audience audience, Print print)
    : attachment_(attachment),
      audience_(std::move(audience)),
      print_(std::move(print)),
      report_{attachment.description().name, &attachment.lease().hook(), attachment.maps().types()},
      events_(attachment.id(), LiveEvents::Reader::owner, attachment.maps(), event_types,
              std::bind_front(&Session::on_event, this), [this](const MapSpec& map) {
                  return !attachment_.description().oversight.secrecy.withholds(map.name, audience_);
              }) {}

void Session::on_event(Event event) {
    if (print_)
        text_ += event.to_text(report_.types) + '\n';
    else if (report_.events.size() < max_kept_events)
        report_.events.push_back(std::move(event));
    else
        ++unkept_events_;
}

void Session::take_events(const Stop& stop, std::chrono::milliseconds limit) {
    events_.take(stop, limit);
    if (!text_.empty()) print_(std::exchange(text_, {}));
}

Attachment::State Session::wait(const Stop& stop) {
    using std::chrono::milliseconds;
    using enum Attachment::State;
    constexpr milliseconds patience{100};  // For noticing what other commands have done.
    Attachment::State state = running;
    for (; !stop.requested() && state == running; state = attachment_.state()) {
        const auto left = std::chrono::ceil<milliseconds>(attachment_.lease().time_left().value_or(patience));
        take_events(stop, std::clamp(left, milliseconds(0), patience));
    }
    attachment_.end();
    if (state != replaced) take_events(stop, milliseconds(0));
    return state;
}

Report Session::finish() {
    report_.tally = attachment_.verdicts();
    const LiveMaps maps(attachment_.description(), attachment_.maps(), audience_);
    const bool may_empty = attachment_.state() != Attachment::State::replaced;
    for (const MapIndex index : maps.usual()) report_.maps.push_back(maps.contents(index, may_empty));
    report_.accounts = maps.accounts();
    report_.code = attachment_.code_hash();
    report_.withheld = maps.withheld();
    return std::move(report_);
}

}  // namespace weir
