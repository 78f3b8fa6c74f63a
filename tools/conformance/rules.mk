.PHONY: conformance-plugin
conformance-plugin: $(BUILD)/conformance-plugin ## build the plug-in for the bpf_conformance runner

$(BUILD)/conformance-plugin: $(call objects,tools/conformance) $(CORE)
	$(link)

run-tests test-shared: $(BUILD)/conformance-plugin
