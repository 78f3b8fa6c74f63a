.PHONY: prove prove-quick run-prove

prove: ## install what is missing, and prove the verifier's arithmetic sound (ONLY=text picks claims)
	@tools/install-packages build prove
	@$(MAKE) --no-print-directory run-prove

prove-quick: ## the same without the slowest claims
	@$(MAKE) --no-print-directory prove QUICK=1

run-prove: $(BUILD)/weir-prove
	$< $(if $(QUICK),--quick) "$(ONLY)"

# The time is spent in Z3, so optimising this code would only slow the build.
$(BUILD)/objects/tools/prove/%.o $(BUILD)/objects/build/units/tools/prove/%.o: override CXXFLAGS += -O0

$(BUILD)/weir-prove: private LDLIBS += -lz3
$(BUILD)/weir-prove: $(call objects,tools/prove)
	$(link)
