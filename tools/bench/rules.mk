.PHONY: bench run-bench

bench: ## install what is missing, and race the peers (ONLY=sections; CHART, UBPF, PREVAIL and SAMPLES are paths)
	@tools/install-packages build bench
	@$(MAKE) --no-print-directory run-bench

run-bench: $(addprefix $(BUILD)/,weir-bench weir weir-agent bench-programs/assertions.o bench/samples.stamp)
	$(BUILD)/weir-bench $(BUILD)/weir $(BUILD)/bench $(ONLY)

# The generated captures are kept between runs, until the generator changes.
$(BUILD)/bench/samples.stamp: $(wildcard tools/traffic/*)
	$(RM) -r $(@D)/samples
	@mkdir -p $(@D) && touch $@

$(BUILD)/weir-bench: private LDLIBS += -lrte_bpf -lrte_eal -Wl,-rpath,'$$ORIGIN'
$(BUILD)/weir-bench: $(call objects,tools/bench tools/process) $(BUILD)/$(SONAME) $(TRAFFIC) $(CORE)
	$(link)

# As system headers, DPDK's are not held to this project's warnings.
$(BUILD)/objects/tools/bench/dpdk.o build/tidy/tools/bench/dpdk.ok: CPPFLAGS += -DALLOW_EXPERIMENTAL_API \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libdpdk))
build/tidy/tools/bench/dpdk.ok: TIDY_PCH :=

$(BUILD)/bench-programs/%.o: tools/bench/programs/%.c $(wildcard kernel/*.h)
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(WARNINGS) $(BPF_CFLAGS) -c $< -o $@
