#pragma once

#include <asmjit/core.h>

#include <memory>

namespace weir::jit {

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
