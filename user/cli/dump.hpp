// What the sources of `weir dump` share.
#pragma once

#include <fmt/core.h>

#include <functional>

#include "user/capture/origin.hpp"
#include "user/capture/protected.hpp"
#include "user/cli/dump_options.hpp"
#include "user/cli/dump_process.hpp"
#include "user/filter/expression.hpp"

namespace weir::cli {

void dump_file(const DumpOptions& options);
void dump_interface(const DumpOptions& options);

void print(std::string_view text);

/// Unlike fmt::print it does not throw, as a closed stderr is no reason to lose packets.
template <class... Arguments>
void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::fputs((fmt::format(format, std::forward<Arguments>(arguments)...) + '\n').c_str(), stderr);
}

void warn(std::string_view text);

/// Such as "1 packet".
std::string packets(uint64_t count);
/// Unless there were no such packets.
void warn_of_depth(uint64_t too_deep);
/// What a live capture says as it ends.
void report_statistics(uint64_t captured, const InterfaceStatistics& statistics, uint64_t too_deep);

/// The expression as the flags have it, with its warnings going to stderr.
Expression expression_of(const DumpOptions& options);

void print_code(const DumpOptions& options, pcap& source);

/// The last step before packets flow, so that no mistake on the command line costs the file that -w names.
Delivery open_delivery(const DumpOptions& options, const CaptureContents& contents, const Protected& inputs);
/// The same, for the packets of an open handle.
Delivery open_delivery(const DumpOptions& options, pcap& source, uint32_t snap_length);

/// The packets before a failure count as much as any, so they are written out and reported before it is.
void run(const DumpOptions& options, Delivery& delivery, const Stop& stop, const std::function<void()>& produce,
         const std::function<void()>& report);

}  // namespace weir::cli
