#include "user/capture/text_writer.hpp"

namespace weir {
namespace {

constexpr size_t flush_size = 64 << 10;  ///< What a pipe holds.

}  // namespace

void TextWriter::take(std::span<const Record> records) {
    for (const Record& record : records) {
        printer_.print(record, record.number != 0 ? record.number : ++printed_);
        if (printer_.text().size() >= flush_size) flush();
    }
}

void TextWriter::flush() {
    try {
        output_.write(printer_.text());
    } catch (...) {
        printer_.clear_text();
        throw;
    }
    printer_.clear_text();
}

void TextWriter::close() {
    flush();
    output_.close();
}

}  // namespace weir
