.PHONY: fuzz fuzz-check fuzz-campaign fuzz-coverage fuzz-planted run-fuzz run-fuzz-coverage run-fuzz-planted

FUZZ_SECONDS  ?= 60
FUZZ_PROGRAMS ?= 20000000
FUZZ_SEED     ?= 0

# The generators and the oracles serve the ordinary tests as well.
FUZZ_LIBRARY := $(call objects,tools/fuzz/generate tools/fuzz/oracle)
$(BUILD)/tests: $(FUZZ_LIBRARY)
$(BUILD)/tests: private LDLIBS += $(CORE)

# Without user/hook, no fuzzer can reach the kernel.
$(BUILD)/libweir-userland.a: $(call objects,vm $(filter-out user/cli user/hook,$(wildcard user/*)))
	@$(RM) $@
	$(AR) rcsT $@ $^

LIBFUZZER  = $(shell clang-19 -print-file-name=libclang_rt.fuzzer_no_main-$(shell uname -m).a)
FUZZ_PARTS := $(call objects,tools/fuzz) $(TRAFFIC) $(BUILD)/libweir-userland.a
$(BUILD)/weir-fuzz: $(FUZZ_PARTS) | filters
	$(link) $(LIBFUZZER)

run-fuzz: $(BUILD)/weir-fuzz
	@$< $(BUILD)/fuzzed $(ONLY) -seed=$(FUZZ_SEED) $(FUZZ_FLAGS)

fuzz: ## fuzz each target for FUZZ_SECONDS, guided by coverage and under the sanitizers (ONLY=targets)
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz SANITIZE=1 BUILD=build/fuzz \
	    CXXFLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link' FUZZ_FLAGS=-max_total_time=$(FUZZ_SECONDS)

fuzz-check: ## replay the regression inputs, and fuzz briefly from a fixed seed, on the tests' sanitizer build
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz SANITIZE=1 FUZZ_SEED=1 FUZZ_FLAGS=-runs=2000

fuzz-campaign: ## check FUZZ_PROGRAMS programs for soundness, on the build that ships (ONLY=another target)
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz ONLY='$(or $(ONLY),soundness)' FUZZ_FLAGS=-runs=$(FUZZ_PROGRAMS)
