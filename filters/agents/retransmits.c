// Which flows are retransmitting? Every flow is counted, and only those come home.
#include "../retransmits.c"  // NOLINT(bugprone-suspicious-include)

#include "weir_agent.h"

WEIR_SIFT(streams, flow, stream) { return stream->retransmits > 0; }
