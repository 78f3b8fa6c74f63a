.PHONY: generate demo run-demo

generate: $(BUILD)/weir-generate ## build weir-generate, which writes captures of made-up traffic

$(BUILD)/weir-generate: $(call objects,tools/generate) $(TRAFFIC) $(CORE)
	$(link)

demo: ## install what is missing, build, and filter a generated capture
	@tools/install-packages build
	@$(MAKE) --no-print-directory run-demo

run-demo: $(BUILD)/weir $(BUILD)/weir-generate
	@tools/generate/demo $(BUILD)
