#pragma once

#include <asmjit/core.h>

#include <bit>
#include <memory>

#include "vm/base/error.hpp"

namespace weir::jit {

constexpr bool is_x64 = asmjit::Arch::kHost == asmjit::Arch::kX64;
constexpr bool is_a64 = asmjit::Arch::kHost == asmjit::Arch::kAArch64 && std::endian::native == std::endian::little;

/// A branch is too far from its target.
struct OutOfReach : Error {
    using Error::Error;
};

/// Machine code while it is being written. Any mistake that an emitter reports is thrown as an `Error`.
class Draft : asmjit::ErrorHandler {
public:
    Draft();
    asmjit::CodeHolder code;

private:
    void handleError(asmjit::Error error, const char* message, asmjit::BaseEmitter* origin) override;
};

/// Finished machine code. Its pages are never writable and executable at once.
class Executable {
public:
    explicit Executable(Draft& draft);

    template <class Function>
    Function entry() const {
        return reinterpret_cast<Function>(pages_.get());
    }

private:
    struct Release {
        size_t size;
        void operator()(void* pages) const { asmjit::VirtMem::release(pages, size); }
    };
    std::unique_ptr<void, Release> pages_;
};

}  // namespace weir::jit
