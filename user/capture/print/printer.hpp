// Packets as lines of text, in tcpdump's layout.
#pragma once

#include <memory>
#include <string_view>

#include "user/capture/record.hpp"

namespace weir {

/// tcpdump's flags. Where a flag can be repeated, the number of times that it was given.
struct PrintOptions {
    int time = 0;                            ///< -t
    int verbose = 0;                         ///< -v
    int hex = 0;                             ///< -x
    int hex_and_ascii = 0;                   ///< -X
    int ascii = 0;                           ///< -A
    bool quiet = false;                      ///< -q
    bool link_header = false;                ///< -e
    bool absolute_sequence = false;          ///< -S
    bool number = false;                     ///< -#
    Precision precision = Precision::micro;  ///< Of the printed times, whatever the link's is.
};

/// Packets must come in order, because times and sequence numbers are relative to earlier ones.
class Printer {
public:
    /// `link` gives the precision of all records, and the rest for those without an origin.
    Printer(const Link& link, const PrintOptions& options);
    ~Printer();

    /// Appends the packet's lines to `text()`. `number` is what -# shows.
    void print(const Record& record, uint64_t number);
    std::string_view text() const;
    void clear_text();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace weir
