// The questions and resource records of a DNS message (RFC 1035, section 4.1).
#pragma once

#include "user/capture/print/decoder.hpp"

namespace weir::print {

/// Walks a message's sections in order. A function that returns a bool returns false if the walk cannot go on,
/// because the message is cut short or damaged.
class DnsRecords {
public:
    static constexpr uint32_t header_size = 12;

    DnsRecords(Decoder& decoder, Slice message, DnsKind kind)
        : out_(decoder.out), verbose_(decoder.options.verbose), message_(message), kind_(kind) {}

    bool at_end() const { return !message_.has(at_ + 1); }
    bool print_question();
    bool skip_question();
    bool print_record();
    /// Skips questions and records to find the upper bits of the response code (RFC 6891), which are otherwise zero.
    uint32_t extended_response_code();

private:
    bool skip_name();
    bool print_name();
    bool print_data(uint16_t kind, Slice data);
    bool print_texts(Slice data);
    bool print_edns(uint16_t udp_size, uint32_t flags, Slice options);
    /// Returns whether multicast DNS's flag was set in it.
    bool print_class(uint16_t value);

    Text& out_;
    int verbose_;
    Slice message_;
    DnsKind kind_;
    uint32_t at_ = header_size;
    uint32_t printed_ = 0;  ///< Questions and records.
};

}  // namespace weir::print
