.PHONY: demo-agents run-demo-agents demo-trust run-demo-trust test-fleet run-test-fleet

JOURNEYS   ?= 200
FLEET_SEED ?= 1

demo-agents: ## install what is missing, and send an agent round three hosts
	@tools/install-packages build fleet
	@$(MAKE) --no-print-directory run-demo-agents

demo-trust: ## install what is missing, and send a replicated agent past a host that lies
	@tools/install-packages build fleet
	@$(MAKE) --no-print-directory run-demo-trust

run-demo-agents: $(addprefix $(BUILD)/filters/agents/retransmits,.o .toml)
run-demo-agents run-demo-trust: run-%: $(BUILD)/weir $(BUILD)/weir-agent $(BUILD)/weir-generate
	@tools/fleet/$* $(BUILD)

test-fleet: ## make JOURNEYS journeys while hosts and brokers are killed, links cut and disks filled (FLEET_SEED=N)
	@tools/install-packages build fleet
	@$(MAKE) --no-print-directory run-test-fleet

run-test-fleet: $(BUILD)/weir-fleet $(BUILD)/weir-agent $(BUILD)/tally.o
	$< $(BUILD) $(JOURNEYS) $(FLEET_SEED)

$(BUILD)/weir-fleet: $(call objects,tools/fleet tools/process) $(TRAFFIC) $(CORE)
	$(link)

$(BUILD)/tally.o: tools/fleet/tally.c kernel/weir.h
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(WARNINGS) $(BPF_CFLAGS) -c $< -o $@

run-bench: $(BUILD)/weir-agent
