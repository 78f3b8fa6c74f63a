#pragma once

#include "user/filter/code/reader.hpp"
#include "user/filter/logic/routines.hpp"

namespace weir::filter {

/// Writes libpcap's code in line. It goes to `yes` with its result in r0, or to `no` if that is 0 or it reads past the
/// end. It uses every register but r6.
void splice(const classic::Filter& filter, View view, Writer::Label yes, Writer::Label no, Writer& out, Reader& reader,
            const Source& source);

}  // namespace weir::filter
