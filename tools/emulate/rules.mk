.PHONY: test-avx512 run-tests-avx512 test-stock-kernel run-tests-stock-kernel test-aarch64 run-tests-aarch64

test-avx512: ## run the JIT's tests on AVX-512, emulated if this CPU lacks it
	@tools/install-packages build test
	@$(MAKE) --no-print-directory run-tests-avx512

run-tests-avx512: $(BUILD)/tests
	tools/emulate/test-avx512 $< $(or $(ONLY),vm/jit/avx512) $(BUILD)/emulate

test-stock-kernel: ## run the live tests on Debian's stock kernel, under QEMU
	@tools/install-packages build test stock
	@$(MAKE) --no-print-directory run-tests-stock-kernel

run-tests-stock-kernel: $(BUILD)/tests $(BUILD)/weir filters
	tools/emulate/test-stock-kernel $(BUILD) '$(or $(ONLY),live)' $(BUILD)/emulate

# Debian's arm64 libraries are unpacked here, where the cross compiler and QEMU both look for them.
ARM64_ROOT := build/aarch64/root
ifeq ($(shell uname -m),aarch64)
ARM64_PACKAGES := build test
else
ARM64_PACKAGES := aarch64
ARM64_CROSS    := CXX='aarch64-linux-gnu-g++ --sysroot=$(ARM64_ROOT)' \
    LDFLAGS='-pthread -Wl,-rpath-link,$(ARM64_ROOT)/lib/aarch64-linux-gnu:$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu'
# The oldest kind of AArch64, so that nothing newer can slip into generated code.
ARM64_EMULATOR := QEMU_LD_PREFIX=$(ARM64_ROOT) qemu-aarch64 -cpu cortex-a53
endif

test-aarch64: ## run the JIT's and the runtime's tests and the vectors in SHARED on AArch64, emulated if need be
	@tools/install-packages $(ARM64_PACKAGES)
	@$(if $(ARM64_CROSS),$(MAKE) --no-print-directory $(ARM64_ROOT))
	@$(MAKE) --no-print-directory run-tests-aarch64 BUILD=build/aarch64 $(ARM64_CROSS)

$(ARM64_ROOT):
	tools/emulate/fetch-arm64 $@ libasmjit-dev libcmocka-dev libfmt-dev libpcap-dev

JIT_TEST_FILES := tests/support/test tests/support/programs tools/fuzz/oracle/engines \
    user/filter/literal user/capture/libpcap
JIT_TEST_PARTS := $(filter-out $(call objects,vm/jit/lanes vm/jit/shortcut vm/rewrite),$(call objects,vm)) $(TRAFFIC) \
    $(call objects,tests/aarch64 tests/vm/jit tests/vm/runtime tools/fuzz/generate tools/fuzz/oracle/libpcap) \
    $(JIT_TEST_FILES:%=$(BUILD)/objects/%.o)

$(BUILD)/jit-tests: LDLIBS := -lasmjit -lcmocka -lfmt -lpcap
$(BUILD)/jit-tests: $(JIT_TEST_PARTS)
	$(link)

run-tests-aarch64: $(BUILD)/jit-tests
	WEIR_SHARED=$(SHARED) $(ARM64_EMULATOR) $< $(ONLY)
