// Small objects that, between them, use everything that `read_object` understands.
#pragma once

#include "tests/support/clang.hpp"
#include "user/object/object.hpp"

namespace weir::test {

enum class ObjectSample : uint8_t {
    modern,  ///< BTF maps, global data and subprograms. libbpf can link it too.
    legacy,  ///< Old map definitions and section names.
    core,    ///< CO-RE, externs and other kinds of program.
};

constexpr const char* compilers[] = {"clang-14", "clang-19"};

/// Each is compiled once.
const std::string& sample_bytes(ObjectSample sample, const std::string& compiler = "clang-19");
/// With <linux/bpf.h> and libbpf's helpers included first.
std::string compile_with_headers(std::string_view source, const Clang& clang = {});

Object object_from(std::string_view bytes, const ObjectOptions& options = {});
/// These fail the test if there is none.
const Object::Entry& program_named(const Object& object, std::string_view name);
const MapSpec& map_named(const Object& object, std::string_view name);

}  // namespace weir::test
