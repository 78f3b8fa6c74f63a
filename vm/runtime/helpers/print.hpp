#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace weir::helpers {

/// Reads the program's memory, for the conversions that take a pointer.
using ByteReader = std::function<uint8_t(uint64_t address)>;

/// What `bpf_trace_printk` writes, or nothing if the kernel would refuse `format`, which must hold its final zero.
std::optional<std::string> printk_text(std::string_view format, std::span<const uint64_t> arguments,
                                       const ByteReader& read);

}  // namespace weir::helpers
