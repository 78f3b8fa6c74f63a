#include "vm/jit/executable.hpp"

// Debian builds asmjit with its assertions on. One of them is this function, which looks at every virtual register each
// time that one is placed, and so took half the time of compiling a long filter. A release build leaves it empty, and
// this definition prevails over the library's weak one.
ASMJIT_BEGIN_NAMESPACE
class RAAssignment {
public:
    void verify() noexcept;
};
void RAAssignment::verify() noexcept {}  // NOLINT(readability-convert-member-functions-to-static)
ASMJIT_END_NAMESPACE

namespace weir::jit {
namespace {

void check(asmjit::Error error) {
    if (error != asmjit::kErrorOk)
        throw Error("generating machine code", asmjit::DebugUtils::errorAsString(error), "use the interpreter engine");
}

}  // namespace

Draft::Draft() {
    check(code.init(asmjit::Environment::host()));
    code.setErrorHandler(this);
}

void Draft::handleError(asmjit::Error error, const char* message, asmjit::BaseEmitter*) {
    if (error == asmjit::kErrorInvalidDisplacement)
        throw OutOfReach("generating machine code", "the program is too long", "use the interpreter engine");
    throw Error("generating machine code", message, "use the interpreter engine");
}

Executable::Executable(Draft& draft) : pages_(nullptr, Release{0}) {
    using namespace asmjit::VirtMem;
    asmjit::CodeHolder& code = draft.code;
    check(code.flatten());
    check(code.resolveUnresolvedLinks());
    if (code.hasUnresolvedLinks()) check(asmjit::kErrorInvalidLabel);

    const size_t size = code.codeSize();
    void* pages = nullptr;
    check(alloc(&pages, size, MemoryFlags::kAccessRW));
    pages_ = {pages, Release{size}};
    check(code.relocateToBase(reinterpret_cast<uintptr_t>(pages)));
    check(code.copyFlattenedData(pages, size));
    check(protect(pages, size, MemoryFlags::kAccessRX));
    flushInstructionCache(pages, size);
}

}  // namespace weir::jit
