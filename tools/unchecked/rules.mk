# The programs of filters/ without their length checks, for the sandbox's tests and benchmark.
$(BUILD)/filters/%.unchecked: filters/%.c kernel/weir.h $(wildcard filters/*.h) tools/unchecked/unchecked.h
	@mkdir -p $(@D)
	$(BPF_CLANG) $(BPF_LANGUAGE) $(BPF_CFLAGS) -include tools/unchecked/unchecked.h -c $< -o $@

filters run-tests run-bench: $(patsubst filters/%.c,$(BUILD)/filters/%.unchecked,$(wildcard filters/*.c))
