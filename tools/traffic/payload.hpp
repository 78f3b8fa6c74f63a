// What applications say. Each function appends to a segment.
#pragma once

#include "tools/traffic/buffer.hpp"

namespace weir::traffic {

void write_http_request(Buffer& segment, Random& random);
/// Its head and the start of its body, `size` bytes in all unless the head is longer.
void write_http_response(Buffer& segment, size_t size, Random& random);

void write_tls_client_hello(Buffer& segment, Random& random);
void write_tls_data(Buffer& segment, size_t size, Random& random);

/// A query and its response agree because both take their content from `exchange`.
void write_dns(Buffer& segment, uint64_t exchange, bool response);

}  // namespace weir::traffic
