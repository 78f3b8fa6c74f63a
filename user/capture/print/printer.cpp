#include "user/capture/print/printer.hpp"

#include "user/capture/print/clock.hpp"

namespace weir {

struct Printer::State {
    print::Clock clock;
    print::Text out;
};

Printer::Printer(const Link& link, const PrintOptions& options) : state_(new State{{link, options}}) {}
Printer::~Printer() = default;

void Printer::print(const Record& record, uint64_t /*number*/) {
    state_->clock.print(state_->out, record);
    state_->out("length ", record.length, '\n');
}

std::string_view Printer::text() const { return state_->out.view(); }
void Printer::clear_text() { state_->out.shorten_to(0); }

}  // namespace weir
