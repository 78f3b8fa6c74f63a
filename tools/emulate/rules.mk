.PHONY: test-avx512 run-tests-avx512 test-stock-kernel run-tests-stock-kernel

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
