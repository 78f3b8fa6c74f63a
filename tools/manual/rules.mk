.PHONY: test-manual run-test-manual

test-manual: ## install what is missing, run the manual's examples, and check its links and --help (ONLY=pages)
	@tools/install-packages build manual
	@$(MAKE) --no-print-directory run-test-manual

run-test-manual: $(BUILD)/weir-generate products
	@$(PACKAGING) tools/manual/test-manual $(ONLY)
