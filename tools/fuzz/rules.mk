.PHONY: fuzz fuzz-check fuzz-campaign fuzz-planted fuzz-speed fuzz-coverage
.PHONY: run-fuzz run-fuzz-planted run-fuzz-speed run-fuzz-coverage check-planted

FUZZ_SECONDS  ?= 60
FUZZ_PROGRAMS ?= 20000000
FUZZ_SEED     ?= 0

# Without user/hook, no fuzzer can reach the kernel.
$(BUILD)/libweir-userland.a: $(call objects,vm $(filter-out user/cli user/api user/hook,$(wildcard user/*)))
	@$(RM) $@
	$(AR) rcsT $@ $^

LIBFUZZER  = $(shell clang-19 -print-file-name=libclang_rt.fuzzer_no_main-$(shell uname -m).a)
# Packing and a host's core need these files, whose units would bring in user/hook.
FUZZ_FILES := $(patsubst %,$(BUILD)/objects/user/%.o,attach/generated domain/bill domain/tree host/visit/settings)
FUZZ_PARTS := $(call objects,tools/fuzz) $(TRAFFIC) $(FUZZ_FILES) $(BUILD)/libweir-userland.a
$(addprefix $(BUILD)/weir-,fuzz fuzz-guided fuzz-counted) run-fuzz-planted: LDLIBS += $(AGENT_LIBRARIES)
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
	@$(MAKE) --no-print-directory run-fuzz SANITIZE=1 FUZZ_SEED=1 FUZZ_FLAGS=-runs=300

fuzz-campaign: ## check FUZZ_PROGRAMS programs for soundness, on the build that ships (ONLY=another target)
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz ONLY='$(or $(ONLY),soundness)' FUZZ_FLAGS=-runs=$(FUZZ_PROGRAMS)

fuzz-planted: ## plant faults in the verifier and the JITs, and time their finding (ONLY=text picks faults)
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz-planted SEPARATE=1

run-fuzz-planted: $(BUILD)/weir-fuzz
	@COMPILE='$(CXX) $(LANGUAGE) $(FLAVOUR) $(CPPFLAGS) $(CXXFLAGS)' FUZZER=$< \
	    LINK='$(CXX) $(FLAVOUR) $(LDFLAGS) $(FUZZ_PARTS) $(LDLIBS) $(LIBFUZZER)' \
	    tools/fuzz/planted/run $(BUILD)/planted '$(ONLY)'

# Planting is too slow for CI, which would otherwise not notice that a change has left a fault with nowhere to go.
lint: check-planted
check-planted:
	tools/fuzz/planted/run --check

# These two builds instrument only vm/verify, whose objects come first and so stand in for the ordinary ones. Tracing
# comparisons is left out: it costs time, and only libFuzzer's own mutations would use it.
GUIDANCE := -O2 -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth,indirect-calls
COUNTING := -fprofile-instr-generate -fcoverage-mapping
VERIFIER  = $(patsubst %.cpp,$(BUILD)/objects/$(1)/%.o,$(call sources,vm/verify))
instrument = mkdir -p $(@D) && clang++-19 $(LANGUAGE) $(CPPFLAGS) $(GUIDANCE) $(1) -MMD -MP -c $< -o $@

$(BUILD)/objects/guided/%.o: %.cpp
	$(instrument)
$(BUILD)/objects/counted/%.o: %.cpp
	$(call instrument,$(COUNTING))

$(BUILD)/weir-fuzz-guided: $(call VERIFIER,guided) $(FUZZ_PARTS) | filters
	$(link) $(LIBFUZZER)
$(BUILD)/weir-fuzz-counted: $(call VERIFIER,counted) $(FUZZ_PARTS) | filters
	clang++-19 $(COUNTING) $(LDFLAGS) $^ $(LDLIBS) $(LIBFUZZER) -o $@

fuzz-speed: ## time verification alone under libFuzzer, guided by the verifier's coverage, for FUZZ_SECONDS
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz-speed

run-fuzz-speed: $(BUILD)/weir-fuzz-guided
	@$(RM) -r $(BUILD)/guided
	@$< $(BUILD)/guided verify -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS)

fuzz-coverage: ## count the lines of vm/verify that FUZZ_SECONDS of fuzzing reach from nothing (ONLY=targets)
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory run-fuzz-coverage

run-fuzz-coverage: $(BUILD)/weir-fuzz-counted
	@$(RM) -r $(BUILD)/counted
	@LLVM_PROFILE_FILE=$(BUILD)/counted/%m.raw $< $(BUILD)/counted \
	    $(or $(ONLY),verify secrets certificates admission sandbox) -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS)
	@llvm-profdata-19 merge $(BUILD)/counted/*.raw -o $(BUILD)/counted/profile
	@llvm-cov-19 show $< -instr-profile=$(BUILD)/counted/profile -show-instantiations=false vm/verify \
	    >$(BUILD)/counted/lines.txt
	@llvm-cov-19 report $< -instr-profile=$(BUILD)/counted/profile -show-region-summary=false \
	    -show-branch-summary=false vm/verify
	@echo "Each line's count is in $(BUILD)/counted/lines.txt"
