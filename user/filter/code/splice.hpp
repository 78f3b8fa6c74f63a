#pragma once

#include "user/filter/code/reader.hpp"
#include "vm/classic/filter.hpp"

namespace weir::filter {

/// Which frame libpcap's code is shown.
enum class View : uint8_t { as_captured, without_tags };

/// Writes libpcap's code in line. It goes to `yes` with its result in r0, or to `no` if that is 0 or it reads past the
/// end. It uses every register but r6.
void splice(const classic::Filter& filter, View view, Writer::Label yes, Writer::Label no, Writer& out, Reader& reader,
            const Source& source);

}  // namespace weir::filter
