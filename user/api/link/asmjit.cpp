// These take the place of the one member of Debian's libasmjit.a that cannot go into a shared library. It is also the
// only one that prints.
#include <asmjit/core.h>

#include <cstdlib>

const char* asmjit::DebugUtils::errorAsString(Error error) noexcept {
    if (error == kErrorOutOfMemory) return "out of memory";
    return error == kErrorInvalidArgument ? "the system refused executable memory" : "the assembler failed";
}

void asmjit::DebugUtils::debugOutput(const char*) noexcept {}

/// No input leads here, and no machine code could be trusted afterwards.
void asmjit::DebugUtils::assertionFailed(const char*, int, const char*) noexcept { std::abort(); }
