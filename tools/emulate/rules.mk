.PHONY: test-avx512 run-tests-avx512

test-avx512: ## run the JIT's tests on AVX-512, emulated if this CPU lacks it
	@tools/install-packages build test
	@$(MAKE) --no-print-directory run-tests-avx512

run-tests-avx512: $(BUILD)/tests
	tools/emulate/test-avx512 $< $(or $(ONLY),vm/jit/avx512) $(BUILD)/emulate
