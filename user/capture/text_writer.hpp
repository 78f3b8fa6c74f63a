#pragma once

#include "user/capture/delivery.hpp"
#include "user/capture/output.hpp"
#include "user/capture/print/printer.hpp"

namespace weir {

/// Writes packets as lines of text.
class TextWriter final : public Sink {
public:
    TextWriter(Output output, const Link& link, const PrintOptions& options)
        : output_(std::move(output)), printer_(link, options) {}

    void take(std::span<const Record> records) override;
    void flush() override;
    void close() override;

private:
    Output output_;
    Printer printer_;
    uint64_t printed_ = 0;
};

}  // namespace weir
