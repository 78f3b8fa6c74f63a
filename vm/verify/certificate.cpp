// The fields of a certificate, in order and little-endian. A list is a 32-bit count and then its items.

#include "vm/verify/certificate.hpp"

#include <algorithm>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr uint64_t certificate_magic = 0x31'46'52'50'52'49'45'57;  // "WEIRPRF1"

/// One description serves for both reading and writing.
void transfer(auto& io, auto& certificate) {
    const auto place = [&](auto& it) { io.fields(it.depth, it.size, it.at); };
    const auto change = [&](auto& it) {
        place(it.place);
        io.fields(it.kind);
        if (it.kind != Invariant::Change::Kind::within) return;
        auto& [bits, range, biased] = it.number;
        io.fields(it.room, it.tie.group, it.tie.delta, it.tie.shift);
        io.fields(bits.ones, bits.unknown, range.low, range.high, biased.low, biased.high);
    };
    io.list(certificate.apart, [&](auto& pc) { io.fields(pc); });
    io.list(certificate.summed, [&](auto& pc) { io.fields(pc); });
    io.list(certificate.invariants, [&](auto& invariant) {
        io.list(invariant.changes, change);
        io.perhaps(invariant.counter, place);
    });
}

struct CertificateWriter {
    void fields(const auto&... values) { (field(values), ...); }
    void field(const auto& value) {
        bytes.resize(bytes.size() + sizeof value);
        store(&bytes[bytes.size() - sizeof value], value);
    }
    void list(const auto& items, const auto& item) {
        field(static_cast<uint32_t>(items.size()));
        std::ranges::for_each(items, item);
    }
    void perhaps(const auto& optional, const auto& item) {
        field(static_cast<uint8_t>(optional.has_value()));
        if (optional) item(*optional);
    }

    std::vector<uint8_t> bytes;
};

struct CertificateReader {
    void fields(auto&... values) { ((values = field<std::remove_reference_t<decltype(values)>>()), ...); }
    template <class Field>
    Field field() {
        if (bytes.size() < sizeof(Field)) throw Error(file, "the certificate is cut short, or over 4 MiB");
        const auto value = load<Field>(bytes.data());
        bytes = bytes.subspan(sizeof(Field));
        return value;
    }
    void list(auto& items, const auto& item) {
        for (auto left = field<uint32_t>(); left > 0; --left) item(items.emplace_back());
    }
    void perhaps(auto& optional, const auto& item) {
        if (field<uint8_t>() != 0) item(optional.emplace(Invariant::Place{}));
    }

    Bytes bytes;
    std::string_view file;
};

}  // namespace

std::vector<uint8_t> bytes_of(const Certificate& certificate) {
    CertificateWriter writer;
    writer.field(certificate_magic);
    transfer(writer, certificate);
    return std::move(writer.bytes);
}

Certificate take_certificate(Bytes& bytes, std::string_view file) {
    CertificateReader reader{bytes.first(std::min(bytes.size(), max_certificate_size)), file};
    if (reader.field<uint64_t>() != certificate_magic) throw Error(file, "it is not a certificate of this version");
    Certificate certificate;
    transfer(reader, certificate);
    bytes = bytes.subspan(reader.bytes.data() - bytes.data());
    return certificate;
}

}  // namespace weir
